"""Work out what differs between our marks and pages and the LMS's, send that, and read it back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from sqlalchemy import delete, insert, select

from ..course.database import transaction
from ..course.tables import published
from ..errors import EigenlabError
from ..intake.fetching import REMOVED, Listing
from ..intake.lms_records import LmsRecord
from ..lms.site import EXCUSED, Entry, LmsMark, page_name
from ..lms.web import Refused
from ..notebooks.receipts import receipt_in
from .standings import Standing, Standings, Status
from .summary import some

_UNFINISHED = {
    Status.NEEDS_MARKING: "marking is unfinished",
    Status.STALE: "not graded as it now is; run `eigenlab grade`",
    Status.FAILED: "the grader failed; see `eigenlab status`",
    Status.UNREADABLE: "unreadable, so there is no mark; see `eigenlab status`",
}


@dataclass
class Publication:
    """All of it is by student."""

    target: str
    marks: dict[str, LmsMark] = field(default_factory=dict)  # those to send
    pages: list[str] = field(default_factory=list)
    visible: list[str] = field(default_factory=list)  # who will see what is sent at once
    unchanged: list[str] = field(default_factory=list)
    changed: dict[str, str] = field(default_factory=dict)  # by someone in the LMS
    held: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    is_sent: bool = False
    failed: dict[str, str] = field(default_factory=dict)


class Publisher:
    def __init__(
        self,
        listing: Listing,
        standings: Standings,
        page: Callable[[Standing], str],
        overwrite: bool,
    ) -> None:
        self._listing, self._site, self._theirs = listing, listing.site, listing.assignment
        self._standings, self._page, self._overwrite = standings, page, overwrite
        self._lms, self._pages = listing.lms.name, dict[str, bytes]()
        self._wanted: dict[str, LmsMark] = {}
        self.plan = Publication(f"{self._theirs.name!r} in {self._lms}")
        self._refuse_if_unfit()
        owners = [(standings.people.owner_of(entry.person), entry) for entry in listing.entries]
        self._entries = {student: entry for student, entry in owners if student}
        self._record_of = cache(lambda student: listing.record_of(self._entries[student]))
        with transaction(listing.course) as db:
            rows = db.execute(select(published).filter_by(assignment=self._theirs.ours))
            self._sent = {(row.student, row.place): row.marks for row in rows}
        with listing.counting("Comparing:", len(standings.students)) as advance:
            for standing in standings.students:
                self._compare(standing)
                advance()
        if self._theirs.marks_whole_groups:
            self._hold_divided_groups()
        plan, going = self.plan, self.plan.marks.keys() | self.plan.pages
        plan.visible = [student for student in plan.visible if student in going]
        plan.warnings += standings.warnings
        if flagged := [s for s in standings.students if s.attention and s.student in going]:
            plan.warnings.append(f"`eigenlab status` has something to look at for {some(flagged)}.")
        if not self._theirs.is_blind and (missing := standings.with_status(Status.MISSING)):
            plan.warnings.append(
                f"Nothing goes to those with no hand-in: {some(missing)}. To give them a mark, "
                "set it in adjustments.csv."
            )
        if strangers := sum(bool(entry.uploads) for student, entry in owners if not student):
            plan.warnings.append(f"{strangers} students' hand-ins have not been collected.")

    def _refuse_if_unfit(self) -> None:
        theirs, target = self._theirs, self.plan.target
        if theirs.takes_no_marks:
            raise EigenlabError(f"{target} cannot take these marks. {theirs.takes_no_marks}")
        if not self._standings.released.points:
            raise EigenlabError(f"{theirs.ours} has no points, so its marks cannot be scaled.")
        if theirs.charges_lateness and any(s.penalty for s in self._standings.students):
            raise EigenlabError(
                f"Both {self._lms} and Eigenlab would charge for lateness. Turn its late policy "
                "off, or ours, as with c.Lateness.percent_per_day = 0."
            )

    def _compare(self, standing: Standing) -> None:
        plan, student, entry = self.plan, standing.student, self._entries.get(standing.student)
        if not entry:
            if standing.has_score:
                plan.held[student] = f"not in {self._lms}'s list, or not yet collected from it"
            return
        if why := self._not_ready(standing):
            plan.held[student] = why
            return
        if standing.status == Status.MISSING:
            if entry.mark is not None:
                plan.held[student] = f"no hand-in here, but {self._lms} has {_shown(entry.mark)}"
            return
        mark: LmsMark = EXCUSED if self._site.can_excuse else None
        if standing.score is not None:
            mark = float(self._standings.scaled(standing.score, self._theirs.maximum))
        returned = self._site.returned(self._theirs, entry)
        present = entry.mark if returned.overridden is None else returned.overridden
        if present != mark:
            why, is_changed = (
                returned.fixed_by or entry.fixed_by,
                present not in self._ours(student),
            )
            if is_changed and not (why and self._overwrite):
                plan.changed[student] = f"{_shown(present)} there, and {_shown(mark)} here"
            if why:
                plan.held[student] = why
            if why or (is_changed and not self._overwrite):
                return
            plan.marks[student] = mark
        self._wanted[student] = mark
        plan.visible += [student] * returned.is_visible
        page = self._page(standing).encode()
        # Moodle would show the page, and the mark on it, while it still hides the mark itself.
        no_page = "marking is still blind" * self._theirs.is_blind or self._theirs.takes_no_pages
        if why := no_page or returned.takes_no_page:
            plan.held[student] = f"only the page, since {why}"
        elif returned.page != (page_name(page), len(page)):
            plan.pages.append(student)
            self._pages[student] = page
        elif present == mark:
            plan.unchanged.append(student)

    def _not_ready(self, standing: Standing) -> str:
        """A group's mark depends on what the LMS has for any of its members."""
        policy = self._standings.policy
        members = policy.groups.with_partners(standing.student)
        latest = [u for m in members if m in self._entries for u in self._entries[m].uploads[-1:]]
        if {upload.id for upload in latest} - self._listing.stored_uploads(members).keys():
            return "has a hand-in that is not collected; run `eigenlab collect`"
        if standing.status in _UNFINISHED:
            return _UNFINISHED[standing.status]
        if standing.status == Status.MISSING:
            return ""
        counted = policy.hand_ins.of(standing.work_of)
        fetched = receipt_in(counted.current).get("upload") and counted.time_of(counted.current)
        if fetched and all(upload.time < fetched for upload in latest):
            return REMOVED
        if any(map(self._is_outdated, self._entries.keys() & members)):
            return "the due date, group or excuse has changed there; run `eigenlab collect`"
        return ""

    def _is_outdated(self, student: str) -> bool:
        policy, now = self._standings.policy, self._record_of(student)
        known = policy.records.get(student, LmsRecord())
        is_excused = any(each.points is None for each in policy.adjustments.get(student, ()))
        return (now.own_due, now.group_name) != (known.own_due, known.group_name) or (
            now.is_excused != known.is_excused and now.is_excused != is_excused
        )

    def _hold_divided_groups(self) -> None:
        """The LMS gives one member's mark to all who are not excused."""
        plan, marks = self.plan, dict[str, set[LmsMark]]()
        for student, entry in self._entries.items():
            if entry.group and self._wanted.get(student) != EXCUSED:
                marks.setdefault(entry.group, set()).add(self._wanted.get(student))
        for student, mark in list(plan.marks.items()):
            if mark != EXCUSED and len(marks.get(self._entries[student].group, ())) > 1:
                plan.held[student] = (
                    f"{self._lms} would give their mark to a member who should not have it; "
                    "let it assign grades to each student individually"
                )
                del plan.marks[student], self._wanted[student]
                plan.pages = [other for other in plan.pages if other != student]

    def send(self) -> None:
        """A page follows only a mark that has stuck, so the two never disagree."""
        plan, site, theirs = self.plan, self._site, self._theirs
        plan.is_sent, now = True, self._read_again()
        for student in sorted(plan.marks.keys() | plan.pages):  # the question may have waited long
            before, after = self._entries[student], now[student]
            if not after or (after.mark, _ids(after)) != (before.mark, _ids(before)):
                for member, entry in self._entries.items():
                    if member == student or (before.group and entry.group == before.group):
                        plan.failed[member] = f"not sent: it changed in {self._lms} meanwhile"
        marks = {s: mark for s, mark in plan.marks.items() if s not in plan.failed}
        # After a kill, the next run must know either mark for ours.
        self._remember({s: [self._entries[s].mark, mark] for s, mark in marks.items()})
        with self._listing.counting("Sending marks:", len(marks)) as advance:
            for student, mark in marks.items():
                try:
                    site.send_mark(theirs, self._entries[student], mark)
                except Refused as error:
                    plan.failed[student] = str(error)
                advance()
        now = self._read_again()
        found = {s: entry.mark for s, entry in now.items() if entry}
        for student in (s for s, mark in marks.items() if found.get(s) != mark):
            why = f"{self._lms} has {_shown(found.get(student))}. Is it marked by a rubric there?"
            plan.failed.setdefault(student, why)
        self._remember({s: [mark] for s, mark in self._wanted.items() if found.get(s) == mark})
        pages = {s: self._pages[s] for s in plan.pages if s not in plan.failed}
        with self._listing.counting("Sending pages:", len(pages)) as advance:
            for student, page in pages.items():
                try:
                    site.send_page(theirs, entry := self._entries[student], page)
                    if site.returned(theirs, entry).page != (page_name(page), len(page)):
                        plan.failed[student] = f"{self._lms} does not have the page"
                except Refused as error:
                    plan.failed[student] = f"the page: {error}"
                advance()

    def _read_again(self) -> dict[str, Entry | None]:
        now = {entry.user: entry for entry in self._site.entries(self._theirs)}
        return {student: now.get(entry.user) for student, entry in self._entries.items()}

    def _place(self, student: str) -> str:
        return f"{self._site.address} {self._theirs.id} {self._entries[student].attempt}"

    def _ours(self, student: str) -> list[LmsMark]:
        """What the LMS may have without anyone's having changed it."""
        return list(self._sent.get((student, self._place(student)), [None]))

    def _remember(self, marks: dict[str, list[LmsMark]]) -> None:
        with transaction(self._listing.course) as db:
            for student, own in marks.items():
                row = {"assignment": self._theirs.ours, "student": student}
                db.execute(delete(published).filter_by(**row))
                db.execute(insert(published).values(place=self._place(student), marks=own, **row))


def _ids(entry: Entry) -> list[str]:
    return [upload.id for upload in entry.uploads]


def _shown(mark: LmsMark) -> str:
    return "no mark" if mark is None else mark if isinstance(mark, str) else f"{mark:g}"
