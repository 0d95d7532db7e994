"""Slip days, cut-offs, adjustments, totals, copied work and next year."""

import csv
import shutil

import pytest

from eigenlab import Course, EigenlabError

from .lms import SHEETS, WRONG, collect, downloads
from .support import RIGHT, Classroom, eigenlab
from .verdicts import QuickClassroom

ARRIVALS = {"abe": (1, 11), "zoe": (3, 12), "cy": (1, None)}  # days in October, for hw and hw2


@pytest.fixture(scope="module")
def term_template(small_template, tmp_path_factory):
    room = QuickClassroom(small_template.root, "hw").copy_to(
        tmp_path_factory.mktemp("term") / "course"
    )
    shutil.copytree(room.root / "source/hw", room.root / "source/hw2")
    room.configure("c.Lateness.due = {'hw': '2026-10-01 12:00', 'hw2': '2026-10-10 12:00'}")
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
    assert "This used 2 slip days. You have 1 of 3 slip days left." in page(term, "zoe")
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
        ("adjustments", "Sam Sample,hw,1,,", "could be sam1 or sam2"),
        ("groups", "Sam Sample,hw,,,a", "could be sam1 or sam2"),
        ("adjustments", "ghost,hw,1,,", "no student is called 'ghost'"),
        ("groups", "ghost,hw,,,a", "no student is called 'ghost'"),
        ("adjustments", "sam1,hw,some,,", "neither a number of points nor 'excused'"),
        ("adjustments", "sam1,,1,,", "which assignment"),
    ],
)
def test_a_bad_row_is_named(quick, file, row, cause):
    collect(quick, {"sam1/work.ipynb": b"{}"}, "id,name\nsam1,Sam Sample\nsam2,Sam Sample\n")
    write(quick, f"{file}.csv", "student,assignment,points,reason,group", row)
    output = quick.run("status")[1]
    assert f"{file}.csv, line 2: " in output and cause in output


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
