"""nbgrader's own commands take the same path, and its ordinary assignments keep their marks."""

import csv
import shutil

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from nbgrader.api import Gradebook

from .edits import copy_answer
from .support import BIN, RIGHT, Classroom, as_bytes, graded_cell, insert, notebook_of, program


def plain_course(room, root):
    """The same source and hand-ins, under nbgrader with its defaults."""
    for folder in ("source", "submitted"):
        shutil.copytree(room.root / folder, root / folder)
    (root / "nbgrader_config.py").write_text("c = get_config()\n")
    for command in ("generate_assignment", "autograde"):
        done = program(
            root, "nbgrader", command, room.assignment, env={"PATH": f"{BIN}:/usr/bin:/bin"}
        )
        assert done.returncode == 0, done.stdout
    return automatic_marks(root, room.assignment)


def automatic_marks(root, assignment):
    with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
        return {
            (submission.student_id, grade.name): grade.auto_score
            for submission in gradebook.find_assignment(assignment).submissions
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


def test_autograde_gives_the_same_marks_repairs_and_protection(small, tmp_path):
    copied = small.filled()
    copy_answer(copied, "double")
    small.hand_in("a-copied", copied)
    small.hand_in("b-cut", b"{")
    small.hand_in("c-marked", b"\xef\xbb\xbf" + as_bytes(small.filled()))
    small.hand_in(
        "d-reads", insert(small.filled({}), "double", f"open({str(small.root / 'gradebook.db')!r})")
    )
    ours = small.copy_to(tmp_path / "ours")
    ours.grade()

    done = program(small.root, "nbgrader", "autograde", "hw")
    assert done.returncode == 0, done.stdout
    assert automatic_marks(small.root, "hw") == automatic_marks(ours.root, "hw")
    assert small.exported() == ours.exported()
    assert "PermissionError" in small.graded_text("d-reads")
    assert "Graded 0; 4 unchanged" in small.ok("grade")

    small.hand_in("d-reads")
    assert program(small.root, "nbgrader", "autograde", "hw").returncode == 0
    assert small.standings()["d-reads"].score == 6

    with small.gradebook() as gradebook:
        gradebook.update_or_create_student("a-copied", last_name="Sample, Jr.", first_name="=1+1")
    assert program(small.root, "nbgrader", "export").returncode == 0
    with (small.root / "grades.csv").open() as file:
        copied, cut, *_ = csv.DictReader(file)
    assert (copied["last_name"], copied["first_name"], copied["score"]) == (
        "Sample, Jr.",
        "'=1+1",
        "6",
    )
    assert (cut["status"], cut["score"]) == ("unreadable", "")


def test_an_ordinary_assignment_gets_plain_nbgraders_marks(tmp_path):
    def test(name, points, source):
        return graded_cell(new_code_cell, name, source, grade=True, locked=True, points=points)

    notebook = notebook_of(
        [
            new_code_cell("import sys\nnumbers = [3, 1, 2]", id="given"),
            graded_cell(
                new_code_cell,
                "total",
                "### BEGIN SOLUTION\ntotal = 6\n### END SOLUTION",
                solution=True,
            ),
            test("exact", 2, "assert total == 6"),
            test("partial", 4, "min(total, 8) / 2"),
            test("complains", 1, "if total != 6:\n    print('no', file=sys.stderr)"),
            test("from_file", 1, "assert open('table.txt').read() == str(total)"),
            test("text", 1, "'well done'"),
            graded_cell(new_markdown_cell, "essay", "Model.", solution=True, grade=True, points=3),
            graded_cell(
                new_markdown_cell, "task", "Draw something.", task=True, locked=True, points=2
            ),
        ]
    )
    room = Classroom.create(tmp_path / "ours", notebooks={"work": notebook})
    (room.root / "source/hw/table.txt").write_text("6")
    room.ok("release")
    room.hand_in("right", room.filled({"total": "total = sum(numbers)", "essay": "Mine."}))
    room.hand_in("partly", room.filled({"total": "total = 5"}))
    room.hand_in("partly", b"5", "table.txt")
    room.hand_in("blank", room.filled({}))
    room.grade()
    marks = automatic_marks(room.root, "hw")
    assert marks == plain_course(room, tmp_path / "plain")
    assert (marks["partly", "partial"], marks["right", "from_file"]) == (2.5, 1)


@pytest.mark.parametrize("assignment", ["pca", "nmf"])
def test_the_model_earns_every_automatic_point_and_the_blank_none(
    real_template, tmp_path, assignment
):
    room = real_template.copy_to(tmp_path / "course", assignment)
    room.hand_in_model("model")
    shutil.copytree(room.root / "release" / assignment, room.root / "submitted/blank" / assignment)
    done = program(room.root, "nbgrader", "autograde", assignment)
    assert done.returncode == 0, done.stdout
    assert {student: s.score for student, s in room.standings().items()} == {
        "model": 75,
        "blank": 0,
    }
    assert automatic_marks(room.root, assignment) == plain_course(room, tmp_path / "plain")


@pytest.mark.parametrize("damage", ["missing", "c.Limits.cell_second = 3", "1 / 0"])
def test_nbgrader_stops_if_the_settings_cannot_be_read(small, damage):
    small.hand_in("sample", small.filled(RIGHT))
    small.configure(damage)
    if damage == "missing":
        (small.root / "grader_config.py").unlink()
    done = program(small.root, "nbgrader", "autograde", "hw")
    assert (
        done.returncode == 1
        and "grader_config.py" in done.stdout
        and "Traceback" not in done.stdout
    )
    assert not (small.root / "autograded").exists()


def test_the_exchange_carries_work_out_and_feedback_back(small, tmp_path):
    exchange, student = tmp_path / "exchange", tmp_path / "student"
    exchange.mkdir()
    exchange.chmod(0o777)
    student.mkdir()
    settings = [
        f"c.Exchange.root = {str(exchange)!r}",
        f"c.Exchange.cache = {str(tmp_path / 'cache')!r}",
    ]
    small.configure(*settings)
    (student / "nbgrader_config.py").write_text(
        "\n".join([*settings, "c.CourseDirectory.course_id = 'eigenlab'"])
    )

    def nbgrader(root, command):
        done = program(root, "nbgrader", command, "hw")
        assert done.returncode == 0, done.stdout

    nbgrader(small.root, "release_assignment")
    nbgrader(student, "fetch_assignment")
    (student / "hw/work.ipynb").write_bytes(as_bytes(small.filled()))
    nbgrader(student, "submit")
    nbgrader(small.root, "collect")
    assert [standing.score for standing in small.grade().values()] == [6]
    small.ok("feedback")
    nbgrader(small.root, "release_feedback")
    nbgrader(student, "fetch_feedback")
    (page,) = student.glob("hw/feedback/*/work.html")
    assert "Feedback on hw" in page.read_text()
