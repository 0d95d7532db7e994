"""Check that this machine can grade, and show what its sandbox stops."""

from ..api import Course
from ._shared import say


def doctor() -> int:
    from ..workflows.doctor import Health

    faults = 0
    for finding in Course.doctor():
        say(f"{finding.health:7}{finding.subject:18}{finding.text}")
        faults += finding.health == Health.FAULT
    say("\nThis machine cannot grade yet." if faults else "\nThis machine can grade.")
    return 1 if faults else 0
