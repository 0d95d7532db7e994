"""Send marks and feedback to the connected LMS."""

from argparse import ArgumentParser
from collections.abc import Callable

from ..course.folder import CourseFolder
from ..course.released import Released
from ..intake.fetching import Listing
from ..marks.lateness import counted
from ..marks.publishing import Publication, Publisher
from ..marks.standings import final_standings
from ..marks.summary import some_of
from ..reports.feedback import FeedbackWriter
from ._shared import add_assignment, is_confirmed, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace marks that were changed in the LMS"
    )


def main(assignment: str, yes: bool, overwrite: bool) -> int:
    def confirm(plan: Publication) -> bool:
        _show(plan, overwrite)
        return bool(plan.marks or plan.pages) and (yes or is_confirmed("Send?"))

    done = publish(CourseFolder(), assignment, confirm=confirm, overwrite=overwrite, progress=True)
    if not (done.marks or done.pages):
        return 0
    if not done.is_sent:
        say("Nothing was sent. Answer yes, or give --yes.")
        return 1
    stuck = len((done.marks.keys() | done.pages) - done.failed.keys())
    say(f"\nSent and read back for {counted(stuck, 'student')}.")
    if done.failed:
        say("Did not stick:", *(f"  {student}: {why}" for student, why in done.failed.items()))
    return bool(done.failed)


def _show(plan: Publication, overwrite: bool) -> None:
    say(
        f"{plan.target}: {counted(len(plan.marks), 'mark')} and "
        f"{counted(len(plan.pages), 'feedback page')} to send; {len(plan.unchanged)} up to date."
    )
    if everyone := plan.marks.keys() | plan.pages:
        seen = (
            f"{len(plan.visible)} of {counted(len(everyone), 'student')} will see theirs at once."
        )
        say(seen if plan.visible else "Students will not see them until you release them there.")
    if plan.changed:
        fate = "to be replaced" if overwrite else "left alone, unless you give --overwrite"
        say(f"\nChanged in the LMS, and {fate}:")
        say(*(f"  {student}: {what}" for student, what in plan.changed.items()))
        say(*["  To keep such a mark, make ours match it in adjustments.csv."] * (not overwrite))
    if plan.held:
        say("\nHeld back:")
    for why in dict.fromkeys(plan.held.values()):
        say(f"  {some_of([s for s, own in plan.held.items() if own == why])}: {why}")
    say(*(f"Warning: {warning}" for warning in plan.warnings))


def publish(
    course: CourseFolder,
    assignment: str,
    *,
    confirm: bool | Callable[[Publication], bool] = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Publication:
    """Say what would change in the LMS and, with `confirm`, which may be given that, change it."""
    with course.lock(course.require(assignment)):
        listing = Listing(course, assignment, progress)
        standings = final_standings(Released.load(course, assignment))
        publisher = Publisher(listing, standings, FeedbackWriter(standings).page, overwrite)
        if confirm(publisher.plan) if callable(confirm) else confirm:
            publisher.send()
        return publisher.plan
