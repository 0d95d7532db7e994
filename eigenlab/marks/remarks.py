"""Bring a student's group, draft and adjustments to bear on their standing."""

from ..course.released import Released
from ..intake.adjustments import Adjustment
from ..notebooks.receipts import receipt_in
from .lateness import Late, LatePolicy
from .standing import Standing, Status
from .store import Result


def describe_hand_in(
    standing: Standing, policy: LatePolicy, marked: set[str], has_work: bool
) -> None:
    """What is to be said about the group, and about how the hand-in arrived."""
    student, owner = standing.student, standing.work_of
    standing.group = policy.groups.of.get(student, "")
    if not has_work:
        return
    others = [m for same in policy.hand_ins.versions(student) if owner not in same for m in same]
    receipt = receipt_in(policy.course.path("submitted", policy.assignment, owner))
    if len(policy.groups.with_partners(student)) > 1:
        standing.remarks.append(f"This is the hand-in of your group, {standing.group}.")
    if others:
        standing.attention.append(
            f"the hand-ins of {standing.group} differ: {owner}'s counts, "
            f"and not that of {' or '.join(others)}"
        )
    if student != owner and student in marked:
        standing.attention.append(f"the marks on {owner}'s copy count, not those on this one")
    if (group := receipt.get("group")) and str(group).casefold() != standing.group.casefold():
        standing.attention.append(f"the hand-in is that of {group}, which is not their group")
    if student in policy.records and policy.records[student].is_draft:
        standing.attention.append("only a draft: it was never submitted in the LMS")
        standing.remarks.append("Your hand-in was still a draft.")
    if isinstance(carried := receipt.get("carried"), list) and carried:
        standing.remarks.append(f"From an earlier upload: {', '.join(map(str, carried))}.")


def adjust(standing: Standing, released: Released, adjustments: list[Adjustment]) -> None:
    def told(what: str, adjustment: Adjustment) -> str:
        return f"{what}: {adjustment.reason.rstrip('.')}." if adjustment.reason else f"{what}."

    if excuses := [each for each in adjustments if each.points is None]:
        standing.status, standing.late, standing.full_penalty = Status.EXCUSED, Late(), 0
        standing.attention, standing.remarks = [], [told("Excused", each) for each in excuses]
        if not standing.marks:
            standing.result = Result(absent=[master.name for master in released.masters])
        elif not standing.group:  # a group's work has still to be marked, for the others
            standing.marks = {}
        return
    whole = next((each for each in adjustments if each.is_whole_mark), None)
    # Points may be meant for a whole class, so they give no mark to work that could not be read.
    if (adjustments and standing.status == Status.MISSING) or (
        whole and standing.status == Status.UNREADABLE
    ):
        if standing.status == Status.MISSING:
            standing.result = Result(absent=[master.name for master in released.masters])
        if len(standing.result.absent) == len(released.masters):
            standing.marks = {}
        standing.status = Status.GRADED
    standing.adjustment = sum(each.points or 0 for each in adjustments)
    standing.adjustment -= standing.earned - standing.penalty if whole else 0
    for each in adjustments if standing.has_score else ():
        verb = "Adjusted by {:+g}" if standing.marks or whole else "Given {:g}"
        standing.remarks.append(
            told(("Given {:g}" if each is whole else verb).format(each.points), each)
        )
