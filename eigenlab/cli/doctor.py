"""Check that this machine can grade, and show what its sandbox stops."""

from pathlib import Path

from ._shared import say


def doctor() -> int:
    from ..workflows.doctor import Health
    from ..workflows.doctor import doctor as examine

    faults = 0
    for finding in examine(Path.cwd()):
        say(f"{finding.health:7}{finding.subject:18}{finding.text}")
        faults += finding.health == Health.FAULT
    say("\nThis machine cannot grade yet." if faults else "\nThis machine can grade.")
    return 1 if faults else 0
