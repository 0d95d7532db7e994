"""Groups, anonymous marking and Gradescope's export: work goes to the right people, once."""

import shutil
import zipfile

import nbformat
import pytest

from .lms import SHEETS, WRONG, collect

CANVAS = SHEETS["Canvas"].format("", "")
PAIR = "Assignment;Group;Student\nHW;team_1;ZOE\nhw;Team_1;D'Arcy O'Sample\n"


def worksheet(*rows):
    header = "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,Last modified (submission)\n"
    line = 'Participant {},{} Sample,{}@example.org,"{}",{},,10.00,Yes,"5 October 2026, 9:00 PM"\n'
    return header + "".join(line.format(n, s.title(), s, *rest) for n, s, *rest in rows)


def scores(room):
    return {student: standing.score for student, standing in room.standings().items()}


def zipped_pages(room):
    room.ok("feedback")
    with zipfile.ZipFile(room.root / "feedback/hw.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_a_canvas_group_is_graded_once_and_its_page_has_nothing_of_one_members(quick):
    (quick.root / "groups.csv").write_text(PAIR)
    sheet = CANVAS.replace("1003", "1")
    collect(quick, {"team_1_1001_555_work.ipynb": quick.filled()}, sheet)
    assert len(quick.store_verdicts()) == 1
    quick.mark("zoe", 3, "Nearly.")
    (quick.root / "adjustments.csv").write_text("student,assignment,points,reason\nzoe,hw,1,Ill\n")
    assert scores(quick) == {"zoe": 10, "d_arcy": 9, "nobody": None}
    ((name, page),) = zipped_pages(quick).items()
    nbformat.validate(notebook := nbformat.reads(page, 4))  # Canvas names it after their file
    page = notebook.cells[0].outputs[0].data["text/html"]
    assert name == "team_1_1001_555_work.ipynb" and "Nearly." in page
    assert "Ill" not in page and "<strong>9</strong>" in page and "may differ" in page
    assert "Nearly." in (quick.root / "feedback/d_arcy/hw/work.html").read_text()
    assert "Adjusted by +1: Ill." in (quick.root / "feedback/zoe/hw/work.html").read_text()
    assert "Nearly." in quick.ok("explain", "d_arcy")


def test_an_unlisted_canvas_group_is_not_read_as_the_user_with_its_number(quick):
    files = {"team_1_1001_555_work.ipynb": quick.filled()}
    output = collect(quick, files, CANVAS.replace("1003", "1"))[1]
    assert [path.name for path in quick.root.glob("submitted/*")] == ["zoe"]
    assert "If that is a group" in output


def test_canvas_sheet_of_groups_names_the_members(quick):
    sheet = "name,canvas_user_id,user_id,login_id,sections,group_name\nZoe Sample,1001,7,zoe,A,Team 1\nAbe Sample,1002,8,abe,A,Team 1\n"
    collect(quick, {"team1_1002_555_work.ipynb": quick.filled()}, sheet)
    assert {s: t.score for s, t in quick.grade().items()} == {"zoe": 6, "abe": 6}


@pytest.mark.parametrize(
    "folders", [["Team A_3"], ["Team A-Zoe Sample_1", "Team A-Abe Sample_2"]], ids=["one", "each"]
)
def test_moodles_group_folders_are_marked_once_and_never_a_participants(quick, folders):
    rows = [(1, "zoe", "Submitted", "Team A"), (2, "abe", "Submitted", "Team A")]
    sheet = worksheet(*rows, (3, "cy", "No submission", "Default group"))
    files = {f"{folder}_assignsubmission_file/work.ipynb": quick.filled() for folder in folders}
    collect(quick, files, sheet)
    assert len(quick.store_verdicts()) == 1 and "left to mark: 1." in quick.ok("status")
    assert scores(quick) == {"zoe": 6, "abe": 6, "cy": None}
    assert sorted(zipped_pages(quick)) == sorted(n.replace(".ipynb", ".html") for n in files)


def test_moodles_default_group_shares_its_folder(quick):
    sheet = worksheet(
        (1, "zoe", "Submitted", "Default group"), (2, "abe", "Submitted", "Default group")
    )
    collect(quick, {"Default group_assignsubmission_file/work.ipynb": quick.filled()}, sheet)
    assert len(quick.store_verdicts()) == 1 and scores(quick) == {"zoe": 6, "abe": 6}
    assert "There is no zip" in quick.ok("feedback")  # Moodle would pass over their folder


def test_a_moodle_group_that_is_not_known_goes_to_no_one(quick):
    sheet = worksheet((3, "cy", "No submission", ""), (4, "di", "Submitted", ""))
    files = {
        f"{n}_assignsubmission_file/work.ipynb": quick.filled() for n in ("Team A_3", "Di Sample_4")
    }
    assert "If it is a group's" in collect(quick, files, sheet)[1]
    assert [path.name for path in quick.root.glob("submitted/*")] == ["di"]


def test_two_members_differing_hand_ins_are_flagged_and_the_later_counts(quick):
    (quick.root / "groups.csv").write_text("assignment,group,student\nhw,a,zoe\nhw,a,abe\n")
    for student, content, day in [("zoe", quick.filled(), 2), ("abe", quick.filled(WRONG), 1)]:
        quick.hand_in(student, content)
        quick.hand_in(student, f"2026-10-0{day} 12:00:00 UTC".encode(), "timestamp.txt")
    for standing in quick.grade().values():
        assert standing.score == 6 and "differ: zoe's counts" in standing.attention[0]


def test_moodles_status_column_gives_drafts_and_extensions(quick):
    quick.configure("c.Lateness.due = {'hw': '2026-10-04'}")
    extended = "Submitted for grading - Extension granted until: Friday, 9 October 2026, 5:00 PM"
    rows = [(1, "zoe", extended, ""), (2, "abe", "Draft (not submitted)", "")]
    files = {
        f"{s.title()} Sample_{n}_assignsubmission_file/work.ipynb": quick.filled()
        for n, s, *_ in rows
    }
    assert "Only a draft, never submitted: abe" in collect(quick, files, worksheet(*rows))[1]
    standings = quick.grade()
    assert (standings["zoe"].penalty, standings["abe"].penalty) == (0, 1)
    assert "only a draft" in standings["abe"].attention[0]


def test_canvas_anonymous_work_is_returned_under_its_ids_and_unmasked_later(quick):
    files = {"anon_Ab3xZ_55_work.ipynb": quick.filled(), "LATE_anon_qQ19z_56_work.ipynb": b"{}"}
    assert "2 hand-ins are anonymous" in collect(quick, files, CANVAS)[1]
    quick.grade()
    quick.mark("anon_Ab3xZ", 4)
    assert sorted(zipped_pages(quick)) == sorted(files)
    named = {"sämplezoë_1001_55_work.ipynb": quick.filled(), "osampledarcy_1002_56_a.ipynb": b"{}"}
    collect(quick, named)
    quick.grade()
    assert scores(quick) == {"zoe": 10, "d_arcy": None, "nobody": None}


def test_moodles_blind_marks_go_to_their_students_and_no_number_is_left(quick):
    collect(
        quick, {"zoe/x": b""}, "name,email\nZoe Sample,zoe@example.org\nAbe Sample,abe@example.org"
    )
    shutil.rmtree(quick.root / "submitted")
    blind = "Identifier,Status,Grade,Maximum Grade\nParticipant 1,,,10\nParticipant 2,,,10\n"
    collect(quick, {"Participant_1_assignsubmission_file/work.ipynb": quick.filled()}, blind)
    quick.grade(), quick.mark("participant-1", 4)
    sheet = worksheet((1, "zoe", "Submitted", ""), (2, "abe", "No submission", ""))
    collect(quick, {"Zoe Sample_1_assignsubmission_file/work.ipynb": quick.filled()}, sheet)
    assert scores(quick) == {"zoe": 10, "abe": None}


def test_gradescopes_export_has_its_times_and_groups(quick):
    quick.configure("c.Lateness.due = {'hw': '2026-10-05 12:00'}")
    metadata = """---
submission_1:
  :submitters:
  - :name: Zoe Sample
    :sid: '007'
    :email: zoe@example.org
  - :name: Abe Sample
    :sid:
    :email: abe@example.org
  :created_at: 2026-10-05 05:30:00.123456000 -07:00
submission_2:
  :submitters:
  - :name: Cy Sample
    :email: cy@example.org
  :created_at: 2026-10-05 11:00:00.000000000 Z
"""
    files = {
        "assignment_9_export/submission_metadata.yml": metadata.encode(),
        "assignment_9_export/submission_1/work.ipynb": quick.filled(),
        "assignment_9_export/submission_2/work.ipynb": quick.filled(WRONG),
    }
    assert "Gradescope: 3 new" in collect(quick, files)[1]
    assert len(quick.store_verdicts()) == 2
    assert scores(quick) == {"zoe": 5, "abe": 5, "cy": 3}
