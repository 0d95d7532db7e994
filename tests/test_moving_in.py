"""A course that plain nbgrader has run for half a term moves in where it stands."""

import csv
import shutil
import sqlite3
from datetime import datetime

import nbformat
import pytest
from nbgrader.api import Gradebook

from eigenlab.files import digest_files, files_under

from .support import BIN, RIGHT, Classroom, eigenlab, program, small_notebook

pytestmark = pytest.mark.slow
SETTINGS = """c = get_config()
c.Exchange.course_id = "sample101"
c.CourseDirectory.db_students = [
    dict(id="sample"),
]
c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM HERE"
c.LateSubmissionPlugin.penalty_method = "zero"
c.Execute.timeout = 90
"""


def nbgrader(root, *commands):
    """In one process, since each start takes seconds."""
    code = "import sys\nfrom nbgrader.apps import NbGraderApp\nfor line in sys.argv[1:]:\n"
    code += " app = NbGraderApp(); app.initialize(line.split())\n"
    code += " app.subapp.start(); app.reset()"
    done = program(root, "python", "-c", code, *commands, env={"PATH": f"{BIN}:/usr/bin:/bin"})
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def plain_template(tmp_path_factory):
    room = Classroom(root := tmp_path_factory.mktemp("plain"), "hw")
    (root / "source/hw").mkdir(parents=True)
    (root / "nbgrader_config.py").write_text(SETTINGS)
    nbformat.write(small_notebook(False), root / "source/hw/work.ipynb")
    room.edit_source('"name": "python3"', '"name": "python"')  # as nbgrader's quickstart has it
    room.edit_source("BEGIN HIDDEN TESTS", "SECRET FROM HERE")
    nbgrader(root, "generate_assignment hw")
    warns = RIGHT | {
        "double": "def double(x):\n    import warnings; warnings.warn('!')\n    return 2 * x"
    }
    for student, answers, time in [
        ("late", RIGHT, "2026-10-06 09:00:00.0 UTC"),
        ("warns", warns, "2026-10-05 14:30:00"),
    ]:
        room.hand_in(student, room.filled(answers))
        room.hand_in(student, time.encode(), "timestamp.txt")
    url = f"sqlite:///{root}/gradebook.db"
    with Gradebook(url, "sample101") as book:
        book.update_or_create_assignment("hw", duedate=datetime(2026, 10, 5, 15))
    nbgrader(root, "autograde hw")
    with Gradebook(url, "sample101") as book:
        for student, points, extra in [("late", 1.5, None), ("warns", 3, 0.5)]:
            grade = book.find_grade("explain", "work", "hw", student)
            grade.manual_score, grade.extra_credit, grade.needs_manual_grade = points, extra, False
        book.db.commit()
    nbgrader(root, "export")
    return room


@pytest.fixture
def plain(plain_template, tmp_path):
    return plain_template.copy_to(tmp_path / "course")


def move_in(room):
    status, output = eigenlab(room.root, "init", ".")
    assert status == 0, output
    return Classroom(room.root, "hw")


def totals(room):
    return {student: float(row["score"]) for student, row in room.exported().items()}


def test_nbgraders_totals_stand_until_grading_lists_those_that_move(plain):
    with (plain.root / "grades.csv").open() as file:
        theirs = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    before = {name: path.read_bytes() for name, path in files_under(plain.root).items()}
    plain.edit_source("[4, 8, 12]", "[4, 8, 13]")  # which nbgrader would not grade with, either
    before.pop("source/hw/work.ipynb")
    room = move_in(plain)
    assert totals(room) == theirs and theirs["late"] == 1.5
    assert [path.name for path in room.root.glob("source/*")] == ["hw"]
    for name, content in before.items():
        kept = room.root / "before-eigenlab" / name
        assert (kept if kept.exists() else room.root / name).read_bytes() == content
    assert "work.ipynb changed in source/" in room.ok("status")
    assert "Run `eigenlab grade hw` first" in room.refuses("feedback")
    assert "nothing is left to move in" in eigenlab(room.root, "init", ".")[1]

    room.configure("c.Lateness.time_zone = 'America/New_York'")
    moved = room.ok("grade").partition("Totals that moved from nbgrader's:")[2]
    assert moved.startswith(f"\n  late: 1.5 -> 0\n  warns: {theirs['warns']:g} -> 9.5\n")
    assert {s.status for s in room.standings().values()} == {"graded"}
    room.ok("feedback")
    assert "7351" not in (room.root / "feedback/warns/hw/work.html").read_text()

    shutil.copy(room.root / "before-eigenlab/nbgrader_config.py", room.root)
    nbgrader(room.root, "export")
    assert ",9.5,0.0,9.5,10.0" in (room.root / "grades.csv").read_text()


def test_later_extensions_and_work_that_nbgrader_has_not_graded_count(plain):
    shutil.rmtree(plain.root / "release")
    plain.hand_in("warns", b"2026-10-05 14:45:00 UTC", "timestamp.txt")
    room = move_in(plain)
    (room.root / "extensions.csv").write_text("student,days\nlate,1")
    assert [(s.status, s.score) for s in room.standings().values()] == [
        ("graded", 7.5),
        ("stale", None),
    ]
    room.ok("release")
    assert "7351" not in (room.root / "release/hw/work.ipynb").read_text()
    assert [s.status for s in room.grade().values()] == ["graded", "needs-marking"]


def test_a_refused_setting_changes_nothing_and_a_lost_cell_is_named(plain):
    (plain.root / "nbgrader_config.py").write_text(SETTINGS + "c.LimitOutput.max_lines = 5")
    before = digest_files(files_under(plain.root))
    status, output = eigenlab(plain.root, "init", ".")
    assert status == 1 and "c.LimitOutput.max_lines cannot apply" in output
    assert digest_files(files_under(plain.root)) == before
    (plain.root / "nbgrader_config.py").write_text(SETTINGS)
    with sqlite3.connect(plain.root / "gradebook.db") as db:
        db.execute("update base_cell set name = 'gone' where name = 'test_double'")
    status, output = eigenlab(plain.root, "init", ".")
    assert status == 1 and "hw was not taken over: neither release/ nor source/" in output
    with sqlite3.connect(plain.root / "gradebook.db") as db:
        db.executescript("drop table eigenlab_master; alter table student drop lms_user_id")
    assert "Run `nbgrader db upgrade`" in eigenlab(plain.root, "init", ".")[1]
