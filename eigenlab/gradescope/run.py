"""Grade one submission in Gradescope's folders.

After a fault of the grader's there is no results.json, which Gradescope shows as an error.
"""

import json
import re
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..course.bundle import Bundle
from ..errors import EigenlabError, GraderFault
from ..files import replacing
from ..grading.judge import judge
from ..grading.verdicts import Job, Verdict
from ..kernel import canary, pool
from ..notebooks.master import Master
from ..sandbox import AUTO
from .results import results

BUNDLE, SETTINGS = "bundle", "settings.json"
_SPARE_SECONDS = 30  # of the timeout, for starting, and for writing the results
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def run(root: Path) -> None:
    started, output = time.monotonic(), root / "results" / "results.json"
    output.unlink(missing_ok=True)
    settings = json.loads((root / "source" / SETTINGS).read_bytes())
    bundle = Bundle.read(root / "source" / BUNDLE)
    bundle.support.mkdir(exist_ok=True)  # the zip has no entry for an empty folder
    deadline = started + 60 * settings["minutes"] - _SPARE_SECONDS
    private = [root, root / "source"]
    choice = pool.run(canary.choose, AUTO, settings["required"], private)
    print(f"Sandbox: {choice.backend}", flush=True)
    job = Job(bundle, root / "submission", tuple(private), choice.backend, draws=False)

    marks, visible = _judge(job, deadline), None
    # What a student sees at once comes from a run that has never met a hidden test or its inputs.
    try:
        shown = replace(bundle, masters=list(map(_without_hidden, bundle.masters)))
        visible = _judge(replace(job, bundle=shown), deadline)
    except GraderFault as fault:
        print(f"The visible checks were not run: {fault}")
    found = results(bundle.masters, marks, visible)
    with replacing(output) as new:
        new.write_text(json.dumps(found | {"execution_time": round(time.monotonic() - started)}))


def _judge(job: Job, deadline: float) -> Verdict:
    """Gradescope's limits are not the course's, so neither may cost a point."""
    kills = _memory_kills()
    try:
        return pool.run(judge, job, seconds=max(deadline - time.monotonic(), 0))
    except GraderFault as fault:
        if time.monotonic() < deadline:
            raise
        raise GraderFault(
            "it needs longer than the timeout. Raise that in the assignment's settings, write the "
            "zip again with --minutes, and regrade"
        ) from fault
    finally:
        if _memory_kills() > kills:
            raise GraderFault(
                "the container ran out of memory. Choose a larger one in the assignment's "
                "settings, and regrade"
            )


def _memory_kills() -> int:
    for path in _MEMORY_EVENTS:
        with suppress(OSError, IndexError):
            return int(re.findall(r"oom_kill (\d+)", Path(path).read_text())[0])
    return 0


def _without_hidden(master: Master) -> Master:
    cells = [replace(c, graded=c.released, hidden="") for c in master.cells]
    return replace(master, cells=cells)


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]).resolve())
    except (EigenlabError, GraderFault, OSError) as error:
        sys.exit(f"eigenlab: this submission has no mark, since {error}")
