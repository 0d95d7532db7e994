"""The least that grading could take: the notebooks' own code, with the libraries already loaded."""

import asyncio
import time
from pathlib import Path

from eigenlab.grading.judge import use_modules_from
from eigenlab.kernel.inside.record import Record
from eigenlab.kernel.inside.shell import the_shell
from eigenlab.kernel.requests import Code
from eigenlab.notebooks.master import Master


def computing_time(master: Master, answers: dict[str, str], support: Path) -> float:
    """CPU seconds for one pass through the cells, hidden tests and PNG figures included."""
    use_modules_from(support)
    shell = the_shell()
    shell.take_streams()

    async def run() -> None:
        for cell in master.code:
            shell.record = Record(output_limit=2**20)
            await shell.execute(Code(answers.get(cell.grade_id, cell.graded)))

    started = time.process_time()
    asyncio.run(run())
    return time.process_time() - started
