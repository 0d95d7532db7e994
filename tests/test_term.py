"""Slip days, cut-offs, adjustments, totals, copied work and next year."""

import csv
import os
import shutil
from datetime import date

import pytest

from eigenlab import Course, EigenlabError

from .lms import SHEETS, WRONG, collect, downloads, killed, snapshot, workbook
from .support import RIGHT, Classroom, eigenlab, zipped
from .verdicts import QuickClassroom

ARRIVALS = {"abe": (1, 11), "zoe": (3, 12), "cy": (1, None)}  # days in October, for hw and hw2


@pytest.fixture(scope="module")
def term_template(small_template, tmp_path_factory):
    room = QuickClassroom(small_template.root, "hw").copy_to(
        tmp_path_factory.mktemp("term") / "course"
    )
    shutil.copytree(room.root / "source/hw", room.root / "source/hw2")
    room.configure("c.Lateness.due = {'hw': '2026-10-01 12:00', 'hw2': '2026-10-10 12:00'}")
    room.configure("c.Lateness.time_zone = 'UTC'")
    for index, each in enumerate([room, QuickClassroom(room.root, "hw2")]):
        each.ok("release")
        handed = {student: days[index] for student, days in ARRIVALS.items() if days[index]}
        for student, day in handed.items():
            each.hand_in(student)
            each.hand_in(student, f"2026-10-{day:02} 11:30:00 UTC".encode(), "timestamp.txt")
        each.grade()
        for student in handed:
            each.mark(student, 4, f"For {student}.")
    return room


@pytest.fixture
def term(term_template, tmp_path):
    return term_template.copy_to(tmp_path / "course")


def scores(room, assignment="hw"):
    return {s: t.score for s, t in Classroom(room.root, assignment).standings().items()}


def write(room, name, *lines):
    (room.root / name).write_text("\n".join(lines) + "\n")


def adjust(room, *rows):
    write(room, "adjustments.csv", "student,assignment,points,reason", *rows)


def totals(room):
    status, output = eigenlab(room.root, "export", "--all", "--output", "term.csv")
    assert status == 0, output
    with (room.root / "term.csv").open(newline="") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}, output


def page(room, student):
    room.ok("feedback")
    return (room.root / "feedback" / student / room.assignment / "work.html").read_text()


def test_slip_days_are_spent_in_the_order_of_due_dates(term):
    term.configure("c.Lateness.slip_days = 3")
    assert scores(term)["zoe"] == 10 and scores(term, "hw2") == {"abe": 10, "zoe": 9, "cy": None}
    said = (
        "This used 2 slip days. Other assignments used 1 slip day. You have 0 of 3 slip days left."
    )
    assert said in page(term, "zoe") and "You have 2 of 3 slip days left." in page(term, "abe")
    adjust(term, "zoe,hw,excused,Ill")
    assert scores(term, "hw2")["zoe"] == 10


def test_a_penalty_may_be_by_the_hour_for_one_assignment(term):
    term.configure("c.Lateness.by_assignment = {'hw2': {'percent_per_hour': 0.5}}")
    assert scores(term)["zoe"] == 8 and scores(term, "hw2") == {"abe": 8.8, "zoe": 7.6, "cy": None}
    assert "Each hour or part of one costs 0.5%" in page(Classroom(term.root, "hw2"), "abe")


def test_a_one_off_extension_overrides_a_standing_one(term):
    write(term, "extensions.csv", "student,assignment,days", "zoe,,5", "zoe,hw,1")
    assert (scores(term)["zoe"], scores(term, "hw2")["zoe"]) == (9, 10)


def test_the_last_attempt_before_the_cut_off_counts_until_an_extension_moves_it(quick):
    quick.configure("c.Lateness.due = {'hw': '2026-10-04'}", "c.Lateness.cutoff_days = 1")
    collect(quick, downloads(quick)["Blackboard"], SHEETS["Blackboard"].format("", ""))
    assert quick.grade()["d_arcy"].score == 6
    assert "missed the cut-off" in quick.exported()["d_arcy"]["notes"]
    write(quick, "extensions.csv", "student,assignment,days", "d_arcy,hw,2")
    assert quick.standings()["d_arcy"].status == "stale" and quick.grade()["d_arcy"].score == 3
    quick.configure("c.Lateness.cutoff_days = 0")
    assert quick.grade()["zoe"].score == 0 and "after the cut-off" in quick.ok("status")


def test_adjustments_show_with_their_reasons(term):
    adjust(term, 'ABE,HW,"-1,5",No name', "abe,hw,+2,=Found a typo", "cy,hw2,7,Oral", "zoe,hw,EX,")
    assert scores(term) == {"abe": 10.5, "cy": 10, "zoe": None} and scores(term, "hw2")["cy"] == 7
    exported = term.exported()
    assert exported["zoe"]["status"] == "excused" and "over the maximum" in exported["abe"]["notes"]
    for text in (exported["abe"]["notes"], page(term, "abe"), term.ok("explain", "abe")):
        assert "Adjusted by -1.5: No name." in text
    assert "Given 7: Oral." in page(Classroom(term.root, "hw2"), "cy")
    assert "Given 7: Oral." in Classroom(term.root, "hw2").ok("explain", "cy")
    write(term, "sheet.csv", "id,hw (out of 20)", "abe,", "zoe,")
    assert "Over the maximum" in term.ok("export", "--into", "sheet.csv", "--output", "out.csv")
    assert (term.root / "out.csv").read_text().endswith("abe,21.00\nzoe,excused\n")
    for each in (term, Classroom(term.root, "hw2")):
        each.ok("report")


@pytest.mark.parametrize(
    ("file", "row", "cause"),
    [
        ("adjustments", "student,assignment,points/Sam Sample,hw,1", "could be sam1 or sam2"),
        ("groups", "student,group/Sam Sample,a", "could be sam1 or sam2"),
        ("adjustments", "student,assignment,points/ghost,hw,1", "no student is called 'ghost'"),
        ("groups", "student,group/ghost,a", "no student is called 'ghost'"),
        ("adjustments", "student,assignment,points/sam1,hw,some", "neither a number of points"),
        ("adjustments", "student,assignment,points/sam1,,1", "which assignment"),
        ("adjustments", "student,assignment,points,reason/sam1,hw,1,5,Why", "not understood"),
        ("extensions", "student,homework,days/sam1,hw,1", "'homework', which is not understood"),
        ("adjustments", "student,assignment,points,reason/sam1,hw,1,5", "a comma has split 1,5"),
        ("extensions", "student,days,weeks/sam1,2,1", "not understood"),
        ("extensions", "student,days,days/sam1,1,2", "not understood"),
        ("extensions", "id,username,days/sam1,sam2,1", "'sam1' is sam1, but 'sam2' is sam2"),
        ("groups", "group,student,partner/a,sam1,sam2", "'partner', which is not understood"),
        ("groups", "group,student/a,sam1,sam2", "not understood"),
        ("groups", "group,student,member/a,sam1,sam2", "Give each row one student"),
    ],
)
def test_a_bad_row_is_named(quick, file, row, cause):
    collect(quick, {"sam1/work.ipynb": b"{}"}, "id,name\nsam1,Sam Sample\nsam2,Sam Sample\n")
    write(quick, f"{file}.csv", *row.split("/"))
    status, output = quick.run("status")
    assert f"{file}.csv, line 2: " in output and cause in output and status == ("ghost" not in row)


def test_points_give_unreadable_work_no_score_but_a_mark_can_be_set(quick):
    quick.hand_in("damaged", b"{"), quick.hand_in("whole")
    adjust(quick, "damaged,hw,+1,For all", "whole,hw,+1,For all, with thanks")
    assert {s: (t.status, t.score) for s, t in quick.grade().items()} == {
        "damaged": ("unreadable", None),
        "whole": ("needs-marking", 7),
    }
    assert totals(quick)[0]["damaged"]["total"] == ""
    adjust(quick, "damaged,hw,+1,For all", "damaged,hw,set 5,Read by hand", "whole,hw,set 2,Oral")
    assert scores(quick) == {"damaged": 6, "whole": 2}


def test_the_sum_can_be_followed(term):
    term.configure("c.Lateness.percent_per_day = 40")
    term.mark("zoe", 0)
    adjust(term, "zoe,hw,-5,Why")
    zoe = term.standings()["zoe"]
    sums = zoe.earned, zoe.full_penalty, zoe.penalty, zoe.adjustment, zoe.floor, zoe.score
    assert sums == (6, 8, 6, -5, 5, 0)


def test_a_partner_keeps_the_work_of_one_who_is_forgotten_from_a_workbook(term):
    (term.root / "groups.xlsx").write_bytes(
        workbook([["student", "group"], ["abe", "A"], ["new", "A"]])
    )
    with term.gradebook() as gradebook:
        gradebook.add_student("new")
    before = scores(term)["new"]
    status, output = eigenlab(term.root, "forget", "abe", "--yes")
    assert status == 0 and "groups.xlsx, line 2: remove that afterwards" in output
    (term.root / "groups.xlsx").write_bytes(workbook([["student", "group"], ["new", "A"]]))
    assert scores(term)["new"] == before == 10 and "abe" not in scores(term)


def test_the_courses_sheets_may_be_workbooks(term):
    rows = [["student", "assignment", "points"], ["abe", "hw", -1.5]]
    (term.root / "adjustments.xlsx").write_bytes(workbook(rows))
    rows = [["Extensions"], ["student", "due", "notes"], ["zoe", date(2026, 10, 3), "Ill"]]
    (term.root / "Extensions.xlsx").write_bytes(workbook(rows))
    assert scores(term) == {"abe": 8.5, "zoe": 10, "cy": 10}
    adjust(term)
    assert "Keep only one" in term.refuses("status")
    (term.root / "adjustments.csv").unlink()
    (term.root / "groups.ods").write_bytes(zipped({"mimetype": b"ods"}))
    assert "groups.ods cannot be read as a workbook" in term.refuses("status")


def test_an_output_is_written_through_a_link_or_a_pipe_and_keeps_its_mode(term):
    (real := term.root / "real.csv").touch(0o600)
    (term.root / "link.csv").symlink_to(real)
    os.mkfifo(term.root / "pipe")
    reader = os.open(term.root / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link.csv", "pipe", "real.csv"):
        term.ok("export", "--output", name)
        assert real.read_bytes().startswith(b"student_id") and real.stat().st_mode & 0o777 == 0o600
    assert os.read(reader, 10_000) == real.read_bytes() and (term.root / "link.csv").is_symlink()
    os.close(reader)


def test_totals_leave_out_excused_work_and_wait_for_marking(term):
    rows, output = totals(term)
    assert {s: row["total"] for s, row in rows.items()} == {"abe": "95", "cy": "50", "zoe": "80"}
    assert "hw2 counts as 0 for cy" in output
    term.configure("c.Course.weights = {'hw': 1, 'hw2': 3}")
    adjust(term, "cy,hw2,excused,Ill")
    term.hand_in("zoe", term.filled(RIGHT | {"explain": "Changed."}))
    term.grade()
    rows, _ = totals(term)
    shown = {s: [r[c] for c in ("hw", "hw2", "total", "total_so_far")] for s, r in rows.items()}
    assert shown == {
        "abe": ["10", "9", "92.5", "92.5"],
        "cy": ["10", "excused", "100", "100"],
        "zoe": ["", "8", "", "80"],
    }
    term.configure("c.Course.weights = {'wh': 1}")
    with pytest.raises(EigenlabError, match="'wh', which is no assignment"):
        Course(term.root).export_all(term.root / "term.csv")


def test_a_disguised_copy_comes_first_and_partners_are_left_out(quick):
    odd = "def double(x):\n    # {2}\n    {0} = [x for {1} in range(7) if {1} % 5 == 1]\n    while len({0}) > 99:\n        {0}.pop()\n    return {0}[0] + {0}[-1] * 1.0"
    for number in range(6):
        quick.hand_in(f"plain{number}")
    for student, *words in [("a", "p", "i", "<script>mine"), ("b", "stack", "k", "all my own")]:
        quick.hand_in(student, quick.filled(WRONG | {"double": odd.format(*words)}))
    before = {student: standing.score for student, standing in quick.grade().items()}
    assert "Pairs that stand out: 1." in quick.ok("similar", "--output", "pairs.csv")
    header, *rows = (quick.root / "pairs.csv").read_text().splitlines()
    assert header == "student_a,student_b,score" and [row[:4] for row in rows] == ["a,b,"]
    text = (quick.root / "reports/hw-similar.html").read_text()
    assert "&lt;script&gt;mine" in text and "all my own" in text and scores(quick) == before
    write(quick, "groups.csv", "assignment,group,student", "hw,pair,a", "hw,pair,b")
    assert Course(quick.root).similar("hw").pairs == []


def mentions(root, word):
    paths = [path for path in root.rglob("*") if path.is_file() and "source" not in path.parts]
    return [p for p in paths if word in str(p.relative_to(root)) or word.encode() in p.read_bytes()]


def test_forget_shows_first_and_then_leaves_no_trace(quick):
    collect(quick, downloads(quick)["Canvas"], SHEETS["Canvas"].format("", ""))
    adjust(quick, "d_arcy,hw,1,Why", "zoe,hw,2,Why")
    quick.grade()
    quick.mark("d_arcy", 3, "A private remark.")
    quick.ok("feedback"), quick.ok("report")
    status, output = eigenlab(quick.root, "forget", "D'Arcy O'Sample")
    assert status == 1 and "submitted/d_arcy/" in output and "  sheet.csv" in output
    assert scores(quick)["d_arcy"] == 7
    assert eigenlab(quick.root, "forget", "d_arcy", "--yes")[0] == 0
    for name in ("sheet.csv", "download.zip"):
        (quick.root / name).unlink()
    for word in ("d_arcy", "Arcy", "osampledarcy", "canvas:1002", "private remark"):
        assert mentions(quick.root, word) == []
    assert scores(quick) == {"zoe": 8, "nobody": None}


def test_forgetting_one_member_leaves_the_group_its_mark(term):
    write(term, "groups.csv", "assignment,group,student", "hw2,pair,abe", "hw2,pair,cy")
    Course(term.root).forget("abe", confirm=True)
    assert scores(term, "hw2") == {"cy": 9, "zoe": 8} and mentions(term.root, "/abe/") == []


def contents(root):
    folders = [root / name for name in ("submitted", "attempts", "autograded")]
    found = {path: content for f in folders for path, (content, _) in snapshot(f).items()}
    return {path.relative_to(root): content for path, content in found.items()}


def forgetting(room):
    """The member who has the group's work, its marks and its extension."""
    room.configure("c.Lateness.due = {'hw': '2026-10-01'}")
    collect(room, downloads(room)["Blackboard"], SHEETS["Blackboard"].format("", ""))
    write(room, "groups.csv", "assignment,group,student", "hw,pair,d_arcy", "hw,pair,nobody")
    write(room, "extensions.csv", "student,assignment,days", "d_arcy,hw,9")
    room.grade(), room.mark("d_arcy", 4)
    return ["forget", "d_arcy", "--yes"], {"nobody": 7, "zoe": 2}


def unmasking(room):
    collect(room, {"anon_Ab3xZ_55_work.ipynb": room.filled()}, SHEETS["Canvas"].format("", ""))
    room.grade(), room.mark("anon_Ab3xZ", 4)
    (room.root / "new.zip").write_bytes(zipped({"sämplezoë_1001_55_work.ipynb": room.filled()}))
    return ["collect", "hw", "new.zip"], {"zoe": 10, "d_arcy": None, "nobody": None}


def swapping(room):
    files = {f"{n}-9 - Sam Sample - Oct 5, 2026 926 PM/{n}.ipynb": room.filled() for n in (1, 2)}
    collect(room, files, "id,name\na,Sam Sample\nb,Sam Sample\n", "--match=1=a", "--match=2=b")
    room.grade(), room.mark("a", 4)
    return ["collect", "hw", "download.zip", "--match=1=b", "--match=2=a"], {"a": None, "b": None}


@pytest.mark.slow
@pytest.mark.parametrize("prepare", [forgetting, unmasking, swapping])
def test_a_kill_at_any_point_leaves_all_or_nothing_and_a_second_run_finishes(quick, prepare):
    command, expected = prepare(quick)
    whole, before = (
        quick.copy_to(quick.root.parent / "whole"),
        (scores(quick), contents(quick.root)),
    )
    assert eigenlab(whole.root, *command)[0] == 0 and scores(whole) == expected
    after, seen = (expected, contents(whole.root)), []
    for writes in range(8, 1000, 19):
        room = quick.copy_to(quick.root.parent / str(writes))
        if not killed(writes, room.root, *command):
            break
        seen.append([before, after].index((scores(room), contents(room.root))))
        eigenlab(room.root, *command)
        assert (scores(room), contents(room.root)) == after
        assert len(list(room.root.glob("dropped-marks/*"))) == (prepare is swapping)
    assert seen == sorted(seen) and set(seen) == {0, 1}


def test_next_years_course_has_the_teaching_and_no_student(term, tmp_path):
    term.configure(
        "c.Course.name = 'Ours'", f"c.CourseDirectory.db_url = 'sqlite:///{term.root}/gradebook.db'"
    )
    (rubric := term.root / "rubrics/hw/work/explain.toml").parent.mkdir(parents=True)
    rubric.write_text("out_of = 4\n")
    adjust(term, "zoe,hw,1,Why")
    assert eigenlab(tmp_path, "init", "next", "--from", term.root)[0] == 0
    new = Classroom(tmp_path / "next", "hw2")
    assert mentions(new.root, "zoe") == [] and (new.root / rubric.relative_to(term.root)).exists()
    new.ok("release")
    standings = Course(new.root).status("hw2")
    assert (standings.students, standings.due, standings.released.course.name) == ([], None, "Ours")
