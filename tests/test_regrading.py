"""Statuses, regrading and interruptions: nothing is lost, and nothing is half-written."""

import json
import signal
import sqlite3
import subprocess
import time

import psutil
import pytest

from eigenlab.course.folder import CourseFolder

from .support import (
    BIN,
    RIGHT,
    Classroom,
    answer_cell,
    hidden_test_cell,
    insert,
    notebook_of,
    small_notebook,
)

pytestmark = pytest.mark.slow

WRONG = RIGHT | {"quadruple": "def quadruple(x):\n    return 5 * x"}


def test_every_status_and_only_two_have_a_score(small):
    for student in ("graded", "needs-marking", "stale"):
        small.hand_in(student)
    small.hand_in("unreadable", b"{")
    with small.gradebook() as gradebook:
        gradebook.add_student("missing", first_name="=1+1", last_name="Sample, Jr.")
    small.grade()
    small.mark("graded", 3)
    small.hand_in("stale", small.filled(WRONG))
    rows = small.exported()
    assert all(row["status"] == student for student, row in rows.items()) and len(rows) == 5
    assert {s: row["score"] for s, row in rows.items() if row["score"]} == {
        "graded": "9",
        "needs-marking": "6",
    }
    assert [rows["graded"][c] for c in ("double", "quadruple", "explain", "max_score")] == [
        "3",
        "3",
        "3",
        "10",
    ]
    assert rows["needs-marking"]["explain"] == rows["stale"]["double"] == ""
    assert rows["missing"]["name"] == "'=1+1 Sample, Jr."
    assert "unreadable: work.ipynb is cut off" in small.ok("status")


def test_a_broken_test_is_the_graders_failure_and_not_a_zero(small):
    small.hand_in("sample")
    small.grade()
    small.mark("sample", 4)
    # The model gives 7351, so only a hand-in finds this test's fault.
    broken = "secret_expectation = 7351 if double(0) == 0 else __import__('no_such_module')"
    small.edit_source("secret_expectation = 7351", broken)
    small.ok("release")
    small.hand_in(
        "sample",
        small.filled(
            RIGHT | {"double": "def double(x):\n    return 1 if str(x) == '0' else 2 * x"}
        ),
    )
    status, output = small.run("grade")
    assert status == 1 and "failed: the grader failed: test_double is broken" in output
    assert small.exported()["sample"]["score"] == ""
    small.edit_source(broken, "secret_expectation = 7351")
    small.ok("release")
    assert (small.grade()["sample"].status, small.standings()["sample"].score) == ("graded", 10)


def test_one_unreadable_notebook_leaves_the_other_graded_and_stored(tmp_path):
    second = notebook_of(
        [
            answer_cell("def one(x):\n    return 1"),
            hidden_test_cell("test_one", 5, "assert one(0) == 1"),
        ]
    )
    room = Classroom.create(tmp_path, notebooks={"work": small_notebook(True), "more": second})
    for student in ("cut", "without"):
        room.hand_in(student)
    room.hand_in("cut", b'{"cells": [', "more.ipynb")
    standings = room.grade()
    assert (standings["cut"].status, standings["cut"].score) == ("unreadable", None)
    assert (standings["without"].status, standings["without"].score) == ("needs-marking", 6)
    with room.gradebook() as gradebook:
        assert gradebook.find_submission_notebook("work", "hw", "cut").score == 6
        assert gradebook.find_grade("test_one", "more", "hw", "cut").auto_score is None


def test_only_what_changed_is_graded_again(small):
    small.hand_in("one", small.filled(WRONG))
    small.hand_in("two")
    small.grade()
    assert "Graded 0; 2 unchanged" in small.ok("grade")
    small.hand_in("one")
    output = small.ok("grade")
    assert "Graded 1; 1 unchanged" in output and "one: 3 -> 6" in output
    small.configure("c.Limits.cell_seconds = 30")
    assert {standing.status for standing in small.standings().values()} == {"stale"}
    assert "Graded 1; 0 unchanged" in small.ok("grade", "--student", "two")
    assert "Graded 1; 1 unchanged" in small.ok("grade", "--student", "one", "--student", "two")


def test_a_corrected_test_counts_once_released_and_marks_by_hand_survive(small):
    small.hand_in("four")
    small.hand_in("five", small.filled(WRONG))
    small.grade()
    small.mark("four", 2.5, "Nearly.")
    small.edit_source("[4, 8, 12]", "[5, 10, 15]")
    small.edit_source("double(double(x))", "5 * x")
    small.edit_source("What test_double is about", "Reworded")
    output = small.ok("grade")
    assert "Graded 0" in output and "until you run `eigenlab release hw`" in output
    small.ok("release")
    output = small.ok("grade")
    assert "five: 3 -> 6" in output and "four: 6 -> 3" in output
    four = small.standings()["four"]
    assert (four.status, four.score, four.attention, four.result.repairs) == ("graded", 5.5, [], [])
    with small.gradebook() as gradebook:
        assert gradebook.find_comment("explain", "work", "hw", "four").comment == "Nearly."


def test_a_mark_by_hand_is_flagged_only_if_its_answer_changed(small):
    small.hand_in("sample", small.filled(WRONG))
    small.grade()
    small.mark("sample", 4)
    small.hand_in("sample")
    assert small.grade()["sample"].status == "graded"
    small.hand_in("sample", small.filled(RIGHT | {"explain": "On second thoughts, no."}))
    for flags in ([], ["--force"]):
        standing = small.grade(*flags)["sample"]
        assert (standing.status, standing.score) == ("needs-marking", 10)
        assert standing.attention == ["the answer changed after explain was marked"]


@pytest.mark.parametrize("stored_format", [2, 3])
def test_a_replaced_attachment_goes_back_to_the_marker(small, stored_format):
    small.hand_in("sample", small.filled(RIGHT | {"explain": "See attached."}))
    small.hand_in("sample", b"first", "answer.pdf")
    small.grade()
    small.mark("sample", 4)
    assert small.grade("--force")["sample"].status == "graded"
    if stored_format == 2:
        with sqlite3.connect(small.root / "gradebook.db") as db:
            db.execute("update eigenlab_result set result = json_remove(result, '$.documents')")
    small.hand_in("sample", b"second", "answer.pdf")
    assert small.grade()["sample"].status == "needs-marking"


def test_a_cell_added_to_a_graded_notebook_stops_no_regrade(small):
    small.hand_in("sample")
    small.grade()
    graded = insert(json.loads(small.graded_text("sample")), "setup", "1")
    (small.root / "autograded/sample/hw/work.ipynb").write_text(json.dumps(graded))
    small.edit_source("(sample + 1), [4, 8, 12]", "(sample - 1), [-4, 0, 4]")
    small.ok("release")
    assert small.grade()["sample"].score == 6


def test_a_paragraph_added_below_a_marked_answer_goes_back_to_the_marker(small):
    small.hand_in("sample")
    small.grade()
    small.mark("sample", 2)
    small.hand_in("sample", insert(small.filled(), "explain", "And more.", "markdown"))
    assert small.grade()["sample"].attention == ["the answer changed after explain was marked"]
    assert f"{RIGHT['explain']}\\n\\nAnd more." in small.graded_text("sample")


def test_a_second_run_is_refused(small):
    small.hand_in("sample")
    with CourseFolder(small.root).lock("hw"):
        assert "already working on hw" in small.refuses("grade")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_is_finished_by_the_same_command(small, stop):
    for number in range(30):
        small.hand_in(f"sample-{number}", small.filled(WRONG if number % 2 else RIGHT))
    with subprocess.Popen(
        [BIN / "eigenlab", "grade", "hw"],
        cwd=small.root,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert "of 30" in run.stderr.readline()
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        assert "Traceback" not in run.stderr.read()
    deadline = time.monotonic() + 30
    while any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in children):
        assert time.monotonic() < deadline
        time.sleep(0.1)

    expected = {f"sample-{number}": 3 if number % 2 else 6 for number in range(30)}
    done = {student: s.score for student, s in small.standings().items() if s.status != "stale"}
    assert 0 < len(done) < 30 and done.items() <= expected.items()
    assert f"Graded {30 - len(done)}; {len(done)} unchanged" in small.ok("grade")
    assert {student: s.score for student, s in small.standings().items()} == expected


def test_a_folder_without_its_marks_or_marks_without_their_folder_are_stale(small):
    for student in ("one", "two"):
        small.hand_in(student)
    small.grade()
    (small.root / "autograded/one/hw/work.ipynb").unlink()
    with small.gradebook() as gradebook:
        gradebook.remove_submission("hw", "two")
    assert {standing.status for standing in small.standings().values()} == {"stale"}
    assert {standing.score for standing in small.grade().values()} == {6}
