"""nbgrader's own commands take the same path, and its ordinary assignments keep their marks."""

import csv
import shutil
import zipfile

import pytest
from nbgrader.apps.api import NbGraderAPI

from .edits import copy_answer
from .plain import automatic_marks, plain_course
from .support import RIGHT, as_bytes, insert, program

pytestmark = pytest.mark.slow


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


def test_formgraders_buttons_do_what_the_commands_do(small):
    api = NbGraderAPI(config=small.nbgrader_config())
    small.edit_source("Now do it again.", "Once more.")
    assert api.generate_assignment("hw")["success"]
    with zipfile.ZipFile(small.root / "release/hw.zip") as archive:
        assert b"Once more." in archive.read("hw/work.ipynb")

    small.hand_in("sample", name="work (1).ipynb")
    assert api.autograde("hw", "sample")["success"]
    assert small.standings()["sample"].score == 6

    small.edit_source('"grade_id": "test_double_arrays"', '"grade_id": "test_double"')
    refused = api.generate_assignment("hw")
    assert not refused["success"] and len(refused["log"].strip().splitlines()) == 1
    assert "Once more." in (small.root / "release/hw/work.ipynb").read_text()


@pytest.mark.parametrize("assignment", ["pca", "nmf"])
def test_the_model_earns_every_automatic_point_and_the_blank_none(
    real_template, tmp_path, assignment
):
    room = real_template.copy_to(tmp_path / "course", assignment)
    room.hand_in_model("model")
    shutil.copytree(room.root / "release" / assignment, room.root / "submitted/blank" / assignment)
    room.grade()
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
        return done.stdout

    nbgrader(small.root, "release_assignment")
    nbgrader(student, "fetch_assignment")
    (student / "hw/work.ipynb").write_bytes(as_bytes(small.filled()))
    (student / "hw/work (1).ipynb").write_bytes(as_bytes(small.filled()))
    nbgrader(student, "submit")
    nbgrader(small.root, "collect")
    assert [standing.score for standing in small.grade().values()] == [6]
    (sender,) = small.standings()
    with small.gradebook() as gradebook:
        gradebook.add_student("a-partner")
    (small.root / "groups.csv").write_text(f"student,group\na-partner,pair\n{sender},pair\n")
    nbgrader(small.root, "generate_feedback")
    assert "their pages from feedback/: a-partner" in nbgrader(small.root, "release_feedback")
    assert (small.root / "feedback/a-partner/hw/work.html").exists()
    nbgrader(student, "fetch_feedback")
    pages = list(student.glob("hw/feedback/*/*.html"))
    assert len(pages) == 2 and all("Feedback on hw" in page.read_text() for page in pages)
