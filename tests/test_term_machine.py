"""Random terms against a model of the truth. EIGENLAB_TERM_MINUTES=60 makes a long, unseeded run."""

import copy
import csv
import os
import re
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, timedelta
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from eigenlab import Course
from eigenlab.course.database import database
from eigenlab.marking import giving, marks, revising, rubrics
from eigenlab.marking.guides import Item
from eigenlab.marking.questions import questions_of
from eigenlab.marking.tables import writing

from .lms import WRONG, killed, moodle_path, workbook, worksheet
from .support import RIGHT, eigenlab, zipped
from .term_model import DAY, DUE, SLIP_DAYS, WORKS, Term
from .verdicts import QuickClassroom

STUDENTS = ["abe", "bo", "cy", "zoë"]
ASSIGNMENT = st.sampled_from(["hw", "hw", "hw2"])
PICK = st.integers(0, 11)  # of whatever there is at the time
KILL = st.none() | st.integers(1, 90)
UPLOADS = st.lists(
    st.tuples(PICK, st.sampled_from(WORKS), st.integers(0, 20)), min_size=1, max_size=3
)
SAVED_AS = st.sampled_from(["utf-8", "utf-16", "cp1252", "xlsx"])


def saved(rows, form):
    if form == "xlsx":
        return workbook(rows)
    delimiter = {"utf-8": ",", "utf-16": "\t", "cp1252": ";"}[form]
    return "".join(delimiter.join(map(str, row)) + "\r\n" for row in rows).encode(form)


class TermMachine(RuleBasedStateMachine):
    template, counts = None, Counter()

    def __init__(self):
        super().__init__()
        self.root = self.template.copy_to(Path(tempfile.mkdtemp(), "course")).root
        self.rooms = {name: QuickClassroom(self.root, name) for name in DUE}
        self.term, self.downloads, self.seen, self.writes = Term(list(STUDENTS)), [], {}, 0
        self.lms = {name: ({}, {}) for name in DUE}  # the latest uploads, and the overrides
        self.clock = {name: due - DAY for name, due in DUE.items()}

    def teardown(self):
        shutil.rmtree(self.root.parent)

    def pick(self, number):
        return self.term.students[number % len(self.term.students)]

    def run(self, *command, kill=None, change=lambda: None):
        """A kill must leave the term as it was or as it will be, and a second run finish it."""
        before = self.term.standings()
        change()
        self.writes += 1
        if kill and killed(kill, self.root, *command):
            self.counts["kills"] += 1
            assert self.statuses() in (before, self.term.standings())
        status, output = eigenlab(self.root, *command)
        assert status == 0 or (kill and "is not in this course" in output), output

    def refused(self, cause, *command):
        """The invariant then shows that nothing changed."""
        status, output = eigenlab(self.root, *command)
        assert status == 1 and cause in output, output
        self.counts["refusals"] += 1

    def download(self, assignment, uploads, overrides, shift=timedelta()):
        def spelt(moment):
            return f"{moment + shift:%A, %d %B %Y, %I:%M %p}" if moment else ""

        files, rows = {}, []
        for student in self.term.students:
            number = STUDENTS.index(student) + 10 * len(assignment)
            moment, work = uploads.get(student, (None, None))
            rows.append((number, student, spelt(moment) or "-", spelt(overrides.get(student))))
            if moment:
                answers = work and (RIGHT if work[0] else WRONG) | {"explain": work[1]}
                files[moodle_path(number, student)] = (
                    self.template.filled(answers) if work else b"{"
                )
        (self.root / "in.zip").write_bytes(zipped(files))
        (self.root / "in.csv").write_text(worksheet(*rows, due=spelt(DUE[assignment])))
        return "collect", assignment, "in.zip", "--roster", "in.csv"

    def collect(self, download, kill=None):
        assignment, uploads, overrides = download
        uploads, overrides = (
            {s: each[s] for s in self.term.students if s in each} for each in (uploads, overrides)
        )
        if uploads and len(overrides) == len(self.term.students):  # as if the class's date moved
            self.refused("make the two dates agree", *self.download(assignment, uploads, overrides))
        elif uploads:
            command = self.download(assignment, uploads, overrides)
            self.run(
                *command,
                kill=kill,
                change=lambda: self.term.collect(assignment, uploads, overrides),
            )

    @initialize(first=UPLOADS, second=UPLOADS)
    def start(self, first, second):
        """Part-way through, with marks, late work and an override, so that a short run meets them."""
        self.hand_in("hw", [(n, WORKS[n % 3], 12) for n in range(4)], (2, 2), True, None)
        self.change_rubric(3)
        for number in range(3):
            self.mark("Marker A", number, ("a",), True)
        self.hand_in("hw", [(0, WORKS[0], 30), *first], None, True, None)
        self.hand_in("hw2", [(3, WORKS[0], 30), *second], None, True, None)

    @rule(
        assignment=ASSIGNMENT,
        new=UPLOADS,
        override=st.none() | st.tuples(PICK, st.integers(1, 4)),
        is_collected=st.sampled_from([True, True, False]),
        kill=KILL,
    )
    def hand_in(self, assignment, new, override, is_collected, kill):
        uploads, overrides = self.lms[assignment]
        for number, work, hours in new:
            self.clock[assignment] += timedelta(hours=hours, minutes=1)
            uploads[self.pick(number)] = self.clock[assignment], work
        if override:
            overrides[self.pick(override[0])] = DUE[assignment] + override[1] * DAY
        self.downloads.append(copy.deepcopy((assignment, uploads, overrides)))
        if is_collected:
            self.collect(self.downloads[-1], kill)
            self.grade(assignment)

    @rule(which=PICK, kill=KILL)
    def collect_any_download(self, which, kill):
        self.collect(self.downloads[-1 - which % len(self.downloads)], kill)

    @precondition(lambda self: self.term.folders)
    @rule(which=PICK, is_abroad=st.booleans())
    def collect_with_the_wrong_worksheet(self, which, is_abroad):
        (assignment, student), folder = list(self.term.folders.items())[
            which % len(self.term.folders)
        ]
        other = next(work for work in WORKS if work != folder.work)
        uploads = {student: (max(folder.uploads), other)}
        command = self.download(assignment, uploads, {}, timedelta(hours=-6 * is_abroad))
        self.refused("If your profile" if is_abroad else "not of one moment", *command)

    @precondition(lambda self: any(a == "hw" for a, _ in self.term.folders))
    @rule(order=st.permutations(STUDENTS), title=st.sampled_from(["No.", "id"]), form=SAVED_AS)
    def use_a_renumbered_roster(self, order, title, form):
        listed = [student for student in order if student in self.term.students][-3:]
        rows = [[n, f"{s.title()} Sample", f"{s}@example.org", ""] for n, s in enumerate(listed, 1)]
        folders = self.term.folders.items()
        latest = {s: (max(f.uploads), f.work) for (a, s), f in folders if a == "hw"}
        command = self.download("hw", latest, {})
        (self.root / "in.csv").write_bytes(saved([[title, "Name", "Email", "HW"], *rows], form))
        self.run(*command)
        self.run("export", "hw", "--into", "in.csv", "--output", "out.xlsx", "--partial")
        for student, row in zip(listed, list(rows_of(self.root / "out.xlsx"))[1:], strict=True):
            status, score = self.term.standing("hw", student)
            assert (row[3] or 0) == (status if status == "excused" else score or 0)

    @rule(assignment=ASSIGNMENT)
    def grade(self, assignment):
        self.rooms[assignment].store_verdicts()
        self.term.grade(assignment)
        self.writes += 1

    @rule(zone=st.sampled_from(["Asia/Tokyo", "America/New_York", "UTC"]))
    def change_zone(self, zone):
        self.rooms["hw"].configure("c.Lateness.time_zone = ''")
        self.refused("no time zone", "export", "hw", "--output", "out.csv")
        self.rooms["hw"].configure(f"c.Lateness.time_zone = {zone!r}")
        self.term.zone = zone

    @rule(assignment=ASSIGNMENT, who=PICK, length=st.integers(-2, 3), is_date=st.booleans())
    def extend(self, assignment, who, length, is_date):
        date = (DUE[assignment] + length * DAY).replace(tzinfo=UTC)
        self.term.extensions[assignment, self.pick(who)] = date if is_date or length < 1 else length
        rows = [
            [s, a, *(("", own) if isinstance(own, int) else (own, ""))]
            for (a, s), own in self.term.extensions.items()
        ]
        self.write("extensions", [["student", "assignment", "due", "days"], *rows], "utf-8")

    @rule(
        assignment=ASSIGNMENT, who=PICK, points=st.sampled_from([1, -6, "excused"]), form=SAVED_AS
    )
    def adjust(self, assignment, who, points, form):
        self.term.adjustments[assignment, self.pick(who)] = points
        rows = [[f"{s.title()} Sample", a, own] for (a, s), own in self.term.adjustments.items()]
        self.write("adjustments", [["name", "assignment", "points"], *rows], form)

    @rule(one=PICK, step=st.integers(0, 3))
    def regroup(self, one, step):
        self.term.pair = tuple(sorted({self.pick(one), self.pick(one + step)}))
        rows = [["hw", "Pair", student] for student in self.term.pair]
        self.write("groups", [["assignment", "group", "student"], *rows], "cp1252")

    def write(self, name, rows, form):
        for old in self.root.glob(f"{name}.*"):
            old.unlink()
        (self.root / f"{name}.{'xlsx' if form == 'xlsx' else 'csv'}").write_bytes(saved(rows, form))

    def question(self, assignment):
        return questions_of(self.rooms[assignment].released())["work", "explain"]

    def on_screen(self, assignment, student):
        folder = self.term.folders.get((assignment, student))
        return folder and folder.answer and (folder.answer, folder.ticks, self.term.first_item)

    @rule(
        marker=st.sampled_from(["Marker A", "Marker B"]),
        which=PICK,
        ticks=st.sampled_from([("a",), ("b",), ("full",)]),
        looks_first=st.booleans(),
    )
    def mark(self, marker, which, ticks, looks_first):
        """Each marker writes on what they last saw, and then the other sees that answer."""
        ready = [key for key, folder in self.term.folders.items() if folder.answer]
        if ready and (looks_first or marker not in self.seen):
            self.look(marker, *ready[which % len(ready)])
        if marker not in self.seen:
            return
        assignment, student, seen, then, writes = self.seen.pop(marker)
        if not (now := self.on_screen(assignment, student)):
            return
        self.look("Marker A" if marker == "Marker B" else "Marker B", assignment, student)
        given = rubrics.Given(is_full=True) if "full" in ticks else rubrics.Given(ticks)
        change, question = (
            giving.Change(student, seen, given, confirms=True),
            self.question(assignment),
        )
        try:
            with database(Course(self.root)) as engine, writing(engine) as db:
                giving.give(db, question, marker, [change])
        except giving.Clash:
            assert writes != self.writes
            self.counts["clashes"] += 1
        else:
            assert then == now
            folder = self.term.folders[assignment, student]
            folder.ticks, folder.is_reopened = ticks, False
            self.writes += 1
            self.counts["marks"] += 1

    def look(self, marker, assignment, student):
        question = self.question(assignment)
        with database(Course(self.root)) as engine, engine.connect() as db:
            if mark := marks.marks_of(db, question).get(student):
                seen = marks.seen_of(db, question, rubrics.rubric_of(db, question), mark)
                self.seen[marker] = (
                    assignment,
                    student,
                    seen,
                    self.on_screen(assignment, student),
                    self.writes,
                )

    @rule(points=st.integers(1, 3))
    def change_rubric(self, points):
        items = Item("a", points, "says twice"), Item("b", 4 - points, "gives the factor")
        for question in list(map(self.question, DUE)):
            with database(Course(self.root)) as engine, writing(engine) as db:
                new = replace(rubrics.rubric_of(db, question), items=items)
                revising.revise(db, question, new, "Instructor")
        self.term.first_item = points
        self.writes += 1

    @precondition(lambda self: self.term.test_points["hw"] == 3)
    @rule()
    def release_with_other_points(self):
        self.rooms["hw"].edit_source('"points": 3', '"points": 5')
        self.run("release", "hw")
        self.term.test_points["hw"] = 5

    @precondition(lambda self: len(self.term.students) > 2)
    @rule(who=PICK, is_partner=st.booleans(), kill=KILL)
    def forget(self, who, is_partner, kill):
        among = self.term.pair if is_partner and self.term.pair else self.term.students
        student = among[who % len(among)]
        self.run("forget", student, "--yes", kill=kill, change=lambda: self.term.forget(student))
        assert not list(self.root.glob(f"*/{student}"))

    def statuses(self):
        found = {name: room.standings() for name, room in self.rooms.items()}
        return {(a, s): (t.status, t.score) for a in DUE for s, t in found[a].items()}

    @invariant()
    def status_export_and_feedback_agree_with_the_model(self):
        self.counts["steps"] += 1
        course, truth, exported = Course(self.root), self.term.standings(), {}
        for assignment in DUE:
            course.export(assignment, self.root / "out.csv")
            for row in csv.DictReader((self.root / "out.csv").read_text().splitlines()):
                score = float(row["score"]) if row["score"] else None
                exported[assignment, row["student_id"]] = row["status"], score
            written = course.feedback(assignment)
            for standing in written.standings.students:
                status, score = truth[assignment, (student := standing.student)]
                assert (standing.status, standing.score) == (status, score), (assignment, student)
                assert (student in written.pages) == (status not in ("missing", "stale"))
                if score is not None:
                    page = written.pages[student][0].read_text()
                    assert float(re.search(r"<strong>([\d.]+)</strong>", page)[1]) == score
                    left = f"You have {self.term.slip_days_left(student)} of {SLIP_DAYS} slip day"
                    assert left in page or not self.term.owner(assignment, student)
        assert exported == truth


def rows_of(path):
    return openpyxl.load_workbook(path).active.values


@pytest.mark.slow
def test_a_term_agrees_with_its_model(quick, capsys):
    shutil.copytree(quick.root / "source/hw", quick.root / "source/hw2")
    QuickClassroom(quick.root, "hw2").ok("release")
    quick.configure(
        f"c.Lateness.due = { {name: str(due) for name, due in DUE.items()} }",
        f"c.Lateness.time_zone = {Term([]).zone!r}",
        f"c.Lateness.slip_days = {SLIP_DAYS}",
    )
    TermMachine.template, counts = quick, TermMachine.counts
    minutes = float(os.environ.get("EIGENLAB_TERM_MINUTES", 0))
    options = settings(
        max_examples=6 if minutes else 3,
        stateful_step_count=50 if minutes else 25,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # a failure's steps are printed; shrinking them takes too long
        suppress_health_check=list(HealthCheck),
    )
    end, number = time.monotonic() + 60 * minutes, time.time_ns() if minutes else 1
    while not counts or time.monotonic() < end:
        print(f"Seed {number}")
        run_state_machine_as_test(seed(number)(lambda: TermMachine()), settings=options)
        number += 1
    with capsys.disabled():
        print(f"\nThe term's {dict(counts)}\n" * bool(minutes), end="")
    assert counts["steps"] > 40 and counts["kills"] and counts["marks"], counts
