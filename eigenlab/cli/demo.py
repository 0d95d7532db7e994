"""Grade a sample class, in a scratch course."""

from dataclasses import replace

from ..api import Course
from ..kernel import pool
from ._shared import say


def demo() -> int:
    pool.start()  # it imports its libraries while we import ours
    from ..authoring.samples import SAMPLES
    from ..marks.summary import marks_table
    from ..workflows.demo import DEMO_FOLDER

    shown = Course.demo(progress=True)
    for standings in shown.standings:
        first = replace(standings, students=[s for s in standings.students if s.student in SAMPLES])
        say(f"\n{standings.released.name}, a sample class:", *marks_table(first))
        if more := len(standings.students) - len(first.students):
            say(f"  and {more} more samples, with written answers and drawings of every quality")
    say(*(f"  {student} failed: {fault}" for student, fault in shown.faults.items()))
    graded = "autograded/" if shown.copied_here else f"{DEMO_FOLDER}/autograded/"
    say(
        "\nThe other points are for written answers and drawings, which a person marks.",
        "\nWhere to look next:",
        f"  {graded:26}the samples' graded notebooks",
        f"  {'release/' if shown.copied_here else f'{DEMO_FOLDER}/release/':26}what students get",
        f"  {DEMO_FOLDER + '/':26}a course to practise in: try `eigenlab mark pca` there",
    )
    return 1 if shown.faults else 0
