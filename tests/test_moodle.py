"""A connected week on Moodle: against the stand-in, or any Moodle that is named like this.

    EIGENLAB_TEST_MOODLE    the address of a course that may be changed, with nothing handed in
    EIGENLAB_TEST_TOKENS    a teacher's token, and then those of six students, with commas between

The tests act only through the web service. Each takes an assignment by its name, out of 100 with
file submissions and feedback files, and is skipped if the course has none, or without students'
tokens. HW is past due, with a later override for the fourth student, and the others are not yet due.
Drafts has a submit button, Groups is for the first two students and the next two, Blind is
anonymous, Workflow has a marking workflow, Reopening grants attempts automatically, and Nofiles has
no feedback files.
"""

import json
import math
import os
import time
from urllib.parse import urlencode

import pytest
import requests

from eigenlab import Course, EigenlabError

from . import sites
from .lms import WRONG, collect, marked
from .support import RIGHT, as_bytes


class Class:
    """What people do in Moodle. Students go by their place among the tokens."""

    def __init__(self, room, address, tokens):
        self.room, self.address, (self.teacher, *self.tokens) = room, address, tokens
        self.home, _, number = address.partition("/course/view.php?id=")
        (course,) = self.call("get_assignments", {"courseids[0]": number})["courses"]
        self.tasks = {task["name"]: task for task in course["assignments"]}
        self.users = [
            self.call("core_webservice_get_site_info", {}, t)["userid"] for t in self.tokens
        ]

    def use(self, name):
        if name not in self.tasks or len(self.users) < 6:
            pytest.skip(f"this needs an assignment called {name}, and six students' tokens")
        self.task = self.tasks[name]
        self.room.configure(f"c.Lms.assignments = {{'hw': {name!r}}}")
        self.course = Course(self.room.root)
        self.course.connect(self.address, self.teacher)
        listed = self.call("list_participants", self.on("assignid", groupid=0, filter=""))
        emails = {user["id"]: user.get("email", "") for user in listed}
        self.ids = [emails[user].partition("@")[0] for user in self.users]
        return self.course

    def on(self, key="assignmentid", **more):
        return {key: self.task["id"], **more}

    def call(self, function, arguments, token=None):
        name = function if function.startswith("core") else f"mod_assign_{function}"
        form = {"wstoken": token or self.teacher, "wsfunction": name, "moodlewsrestformat": "json"}
        answer = self.post("rest/server.php", form | arguments)
        assert "errorcode" not in answer, answer
        return answer

    def post(self, path, form, **more):
        return requests.post(f"{self.home}/webservice/{path}", form, timeout=60, **more).json()

    def draft(self, token, name, content):
        return self.post("upload.php", {"token": token}, files={"file": (name, content)})[0][
            "itemid"
        ]

    def hand_in(self, place, answers=RIGHT):
        item = self.draft(self.tokens[place], "work.ipynb", as_bytes(self.room.filled(answers)))
        form = self.on() | {"plugindata[files_filemanager]": item}
        assert self.call("save_submission", form, self.tokens[place]) == []

    def extend(self, place):
        form = {"userids[0]": self.users[place], "dates[0]": int(time.time()) + sites.DAY}
        assert self.call("save_user_extensions", self.on() | form) == []

    def edit(self, place, fields):
        form = json.dumps(urlencode(fields | {"attemptnumber": 0, "applytoall": 0}))
        assert not self.call(
            "submit_grading_form", self.on(userid=self.users[place], jsonformdata=form)
        )

    def marks(self):
        listed = self.call("get_grades", self.on("assignmentids[0]"))["assignments"]
        marks = {g["userid"]: float(g["grade"] or -1) for each in listed for g in each["grades"]}
        return [marks[user] if marks.get(user, -1) >= 0 else None for user in self.users]

    def feedback(self, place):
        """What the student sees: the files by name, and the comment."""
        status = self.call("get_submission_status", self.on("assignid"), self.tokens[place])
        plugins = {p["type"]: p for p in status.get("feedback", {}).get("plugins", [])}
        files = {
            file["filename"]: requests.post(
                file["fileurl"], {"token": self.tokens[place]}, timeout=60
            ).content.decode()
            for area in plugins.get("file", {}).get("fileareas", [])
            for file in area["files"]
        }
        return files, "".join(
            f["text"] for f in plugins.get("comments", {}).get("editorfields", [])
        )


@pytest.fixture
def moodle(offline):
    if address := os.environ.get("EIGENLAB_TEST_MOODLE"):
        yield Class(offline, address, os.environ["EIGENLAB_TEST_TOKENS"].split(","))
        return
    server = sites.Moodle()
    yield Class(offline, server.address, list(server.tokens))
    server.close()


def test_connecting_needs_a_teachers_token_and_course(moodle):
    name, task = next(iter(moodle.tasks.items()))
    moodle.room.configure(f"c.Lms.assignments = {{'hw': {task['cmid']}}}")
    course = Course(moodle.room.root)
    refusals = [(moodle.address, "0" * 32, "not accept the token")]
    refusals += [(moodle.address + "999", moodle.teacher, "shows you no course")]
    refusals += [(moodle.address, token, "that of a teacher") for token in moodle.tokens[:1]]
    for address, token, cause in refusals:
        with pytest.raises(EigenlabError, match=cause):
            course.connect(address, token)
    connected = course.connect(f"{moodle.address}#section-1", moodle.teacher)
    assert (connected.system, connected.pairs["hw"].name) == ("Moodle", name)
    first, second = course.collect("hw"), course.collect("hw")
    assert (second.new, second.unchanged, second.absent) == ([], first.new, first.absent)


@pytest.mark.slow
def test_a_week_with_late_extended_and_overridden_work_and_a_regrade(moodle):
    moodle.room.configure("c.Lateness.cap_percent = 60")
    course, room = moodle.use("HW"), moodle.room
    late, wrong, extended, overridden, again, absent = moodle.ids
    for place in range(5):
        moodle.hand_in(place, WRONG if place == 1 else RIGHT)
    moodle.extend(2)
    lost = min(math.ceil((time.time() - moodle.task["duedate"]) / sites.DAY), 6)
    assert "5 new, 0 updated" in room.ok("collect")
    room.store_verdicts()
    assert "marking is unfinished" in room.ok("publish", "--yes")
    expected = [10 - lost, 7 - lost, 10, 10, 10 - lost]
    assert marked(room) == dict(zip(moodle.ids, expected, strict=False))

    comment = "<p>Bien joué: a &lt; b</p>"
    own = {
        f"files_{moodle.users[0]}_filemanager": moodle.draft(moodle.teacher, "notes.txt", b"mine")
    }
    text = {
        "assignfeedbackcomments_editor[text]": comment,
        "assignfeedbackcomments_editor[format]": 1,
    }
    moodle.edit(0, own | text)
    moodle.hand_in(4, WRONG)
    status, output = room.run("publish")
    assert status == 1 and "4 marks and 4 feedback pages" in output and "4 of 4 students" in output
    assert f"{again}: has a hand-in that is not collected" in output
    assert moodle.marks() == [None] * 6
    room.ok("publish", "--yes")
    assert moodle.marks() == [10 * each for each in expected[:4]] + [None, None]
    files, kept = moodle.feedback(0)
    assert (files.pop("notes.txt"), kept) == ("mine", comment)
    assert [*files.values()] == [course.feedback("hw").pages[late][0].read_text()]
    assert "0 marks and 0 feedback pages" in room.ok("publish")

    collected = course.collect("hw")
    assert (collected.updated, len(collected.unchanged)) == ([again], 4)
    assert collected.absent[0].startswith(absent)
    marked(room)
    moodle.edit(2, {"grade": 33})
    moodle.extend(1)
    room.mark(late, 3)
    done = Course(room.root).publish("hw", confirm=True)
    assert done.marks == {late: 90 - 10 * lost, again: 70 - 10 * lost} and not done.failed
    assert done.changed == {extended: "33 there, and 100 here"} and done.unchanged == [overridden]
    assert "the due date" in done.held[wrong]
    assert moodle.marks()[2] == 33 and len(moodle.feedback(0)[0]) == 2

    room.ok("collect")
    (room.root / "adjustments.csv").write_text(
        f"student,assignment,points\n{overridden},hw,5\n{again},hw,excused\n"
    )
    status, output = room.run("publish", "--yes", "--overwrite")
    assert status == 1 and f"Did not stick:\n  {overridden}: " in output
    assert moodle.marks() == [90 - 10 * lost, 70, 100, 100, None, None]
    assert "Adjusted" not in str(moodle.feedback(3))


def test_a_draft_is_flagged_until_it_is_submitted_and_files_name_the_same_students(moodle):
    course, room = moodle.use("Drafts"), moodle.room
    submit = moodle.on(acceptsubmissionstatement=1)
    moodle.hand_in(0)
    moodle.hand_in(1)
    moodle.call("submit_for_grading", submit, moodle.tokens[0])
    listed = moodle.call("list_participants", moodle.on("assignid", groupid=0, filter=""))
    name = next(user["fullname"] for user in listed if user["id"] == moodle.users[0])
    (numbers,) = moodle.call("get_user_mappings", moodle.on("assignmentids[0]"))["assignments"]
    number = next(row["id"] for row in numbers["mappings"] if row["userid"] == moodle.users[0])
    collect(room, {f"{name}_{number}_assignsubmission_file/work.ipynb": room.filled()})
    (from_files,), drafting = marked(room), moodle.ids[1]
    assert f"Only a draft, never submitted: {drafting}." in room.ok("collect")
    assert room.store_verdicts() == [drafting] and len(room.standings()) == len(listed)
    moodle.call("submit_for_grading", submit, moodle.tokens[1])
    assert not course.collect("hw").notes and not room.standings()[drafting].attention
    assert course.publish("hw", confirm=True).marks == {from_files: 100}
    assert "Upload feedback/hw.zip" in room.ok("feedback")


def test_a_group_is_graded_once_and_its_members_may_differ(moodle):
    course, room = moodle.use("Groups"), moodle.room
    moodle.hand_in(1)
    moodle.hand_in(2, WRONG)
    assert len(course.collect("hw").new) == 2 == len(course.collect("hw").unchanged)
    (room.root / "adjustments.csv").write_text(
        f"student,assignment,points\n{moodle.ids[0]},hw,-1\n"
    )
    assert len(room.store_verdicts()) == 2 and len(marked(room)) == 4
    room.ok("publish", "--yes")
    assert moodle.marks() == [90, 100, 70, 70, None, None]
    assert ["Adjusted" in str(moodle.feedback(place)) for place in (0, 1)] == [True, False]


def test_blind_work_shows_no_name_or_page_until_it_is_revealed(moodle):
    course, room = moodle.use("Blind"), moodle.room
    moodle.hand_in(0, WRONG)
    output = room.ok("collect")
    ((number, _),) = marked(room).items()
    output += room.ok("publish", "--yes")
    assert number.startswith("participant-") and "will not see them" in output
    assert not any(own.name for own in room.standings().values())
    assert moodle.marks()[0] == 70 and moodle.feedback(0)[0] == {}
    moodle.call("reveal_identities", moodle.on())
    course.collect("hw")
    ((student, own),) = [(s, own) for s, own in room.standings().items() if own.has_score]
    assert own.name and own.score == 7 and own.name not in output and len(room.standings()) == 6
    room.mark(student, 2)
    done = course.publish("hw", confirm=True)
    assert (done.marks, done.pages, done.changed, done.failed) == ({student: 50}, [student], {}, {})


def test_a_marking_workflow_is_left_as_it_is(moodle):
    course, room = moodle.use("Workflow"), moodle.room
    for place, state in enumerate(["released", "inreview"]):
        moodle.hand_in(place)
        text = {
            "assignfeedbackcomments_editor[text]": "Kept",
            "assignfeedbackcomments_editor[format]": 1,
        }
        moodle.edit(place, text | {"workflowstate": state})
    course.collect("hw")
    marked(room)
    done = course.publish("hw", confirm=True)
    assert done.pages == done.visible == moodle.ids[:1] and moodle.marks()[:2] == [100, 100]
    assert len(moodle.feedback(0)[0]) == 1 and moodle.feedback(1) == ({}, "")
    moodle.edit(1, {"workflowstate": "released"})
    assert course.publish("hw", confirm=True).pages == moodle.ids[1:2]
    assert moodle.feedback(1)[1] == "Kept"


def test_a_mark_that_opens_a_new_attempt_is_still_read_back(moodle):
    course, room = moodle.use("Reopening"), moodle.room
    student = moodle.ids[0]
    moodle.hand_in(0, WRONG)
    course.collect("hw")
    marked(room)
    assert course.publish("hw", confirm=True).failed == {}
    assert course.collect("hw").unchanged == course.publish("hw").unchanged == [student]
    room.mark(student, 1)
    assert course.publish("hw").held == {student: "a new attempt is open in Moodle"}
    moodle.hand_in(0)
    assert course.collect("hw").updated == [student] and marked(room) == {student: 7}
    done = course.publish("hw", confirm=True)
    assert (done.marks, done.changed, done.failed) == ({student: 70}, {}, {})


def test_marks_go_without_pages_where_feedback_files_are_off(moodle):
    course = moodle.use("Nofiles")
    moodle.hand_in(0)
    course.collect("hw")
    marked(moodle.room)
    assert '"Feedback files" is off' in moodle.room.ok("publish", "--yes")
    assert moodle.marks()[0] == 100
