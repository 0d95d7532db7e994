"""Courses stored by a release open whole."""

import shutil
import sqlite3
import zipfile

import pytest

from eigenlab.files import files_under

from .marking import by_hand, markers, repointed
from .support import REPO, RIGHT, Classroom

STORED = REPO / "tests/stored"


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(STORED / "course-1.zip") as archive:
        archive.extractall(tmp_path)
    return Classroom(tmp_path, "hw")


def test_a_course_stored_by_version_1_opens_whole_and_is_not_stale(stored):
    def marks():
        return {student: (s.status, s.score) for student, s in stored.standings().items()}

    expected = {"zoe": ("graded", 9.5), "d_arcy": ("needs-marking", 3), "nobody": ("missing", None)}
    assert marks() == expected and stored.standings()["zoe"].name == "Zoë Sämple"
    assert len(list(stored.root.glob("attempts/d_arcy/hw/*/work.ipynb"))) == 1
    assert "0 new, 0 updated, 2 unchanged" in stored.ok("collect", "download.zip")
    stored.ok("release")
    assert "Graded 0; 2 unchanged" in stored.ok("grade")
    stored.ok("feedback")
    assert "Nearly there." in "".join(
        p.read_text() for p in stored.root.glob("feedback/zoe/hw/*.html")
    )
    stored.grade("--force")
    assert marks() == expected and RIGHT["explain"] in stored.graded_text("zoe")


def test_a_course_stored_by_version_2_opens_whole_and_its_unedited_kit_is_upgraded(tmp_path):
    def marks():
        return {student: (s.status, s.score) for student, s in room.standings().items()}

    with zipfile.ZipFile(STORED / "course-2.zip") as archive:
        archive.extractall(tmp_path)
    for step in ("source", "release"):  # the zip holds the kit once
        shutil.copytree(tmp_path / "labkit", tmp_path / step / "hw/labkit")
    (tmp_path / "source/hw/factor.txt").write_text("3")
    room = Classroom(tmp_path, "hw")
    expected = {"sample-a": ("graded", 8.5), "sample-b": ("needs-marking", 3)}
    expected["sample-c"] = ("needs-marking", 4)
    assert marks() == expected and "Graded 0; 2 unchanged" in room.ok("grade")
    room.ok("feedback")
    assert "Nearly there." in (tmp_path / "feedback/sample-a/hw/work.html").read_text()
    assert "At: assert_allclose(quadruple" in room.ok("explain", "sample-b")
    room.grade("--force")
    assert marks() == expected

    (tmp_path / "source/hw/factor.txt").write_text("2")
    room.ok("release")
    assert files_under(tmp_path / "labkit").keys() == files_under(REPO / "labkit").keys()
    assert (tmp_path / "labkit/checks.py").read_text() == (REPO / "labkit/checks.py").read_text()
    room.grade()
    assert marks() == expected


def test_marks_and_markers_questions_of_version_2_are_kept(tmp_path):
    with zipfile.ZipFile(STORED / "course-2-marked.zip") as archive:
        archive.extractall(tmp_path)
    room = Classroom(tmp_path, "hw")
    with markers(room) as (instructor, other):
        shown = instructor.open("sample-4")
        assert (shown["marker"], len(shown["inbox"])) == ("Instructor", 2)
        assert [(m["marker"], m["text"]) for m in shown["thread"]] == [
            ("Sample marker", "Too kind?")
        ]
        assert len(instructor.open("sample-1")["identical"]) == 1
        assert "no change of yours" in instructor.post("undo").json["error"]
        other.mark("sample-3", is_full=True)
    assert by_hand(room) == {"sample-1": 4, "sample-3": 4, "sample-4": 3}
    with markers(room) as (instructor, _):  # sample-1's was given with `f`
        instructor.revise(repointed(2, 1, 1))
    assert by_hand(room) == {"sample-1": 4, "sample-3": 4, "sample-4": 2}


def test_a_newer_format_is_refused_in_one_line(stored):
    stored.ok("status")
    with sqlite3.connect(stored.root / "gradebook.db") as db:
        db.execute("update eigenlab_format set version = version + 1")
    for command in ("status", "grade", "release"):
        assert "from a newer Eigenlab" in stored.refuses(command)


def test_a_deleted_gradebook_is_missed_and_not_made_again(stored):
    (stored.root / "gradebook.db").unlink()
    for command in (["status"], ["grade"], ["release"], ["collect", "download.zip"]):
        assert "gradebook.db is missing" in stored.refuses(*command)
    assert not (stored.root / "gradebook.db").exists()


def test_a_time_with_no_zone_stays_in_utc(stored):
    stored.hand_in("zoe", b"2026-10-05 16:30:00", "timestamp.txt")
    stored.configure("c.Lateness.due = {'hw': '2026-10-05 13:00'}")
    stored.configure("c.Lateness.time_zone = 'America/New_York'")
    assert stored.standings()["zoe"].penalty == 0
