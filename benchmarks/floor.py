"""The least that grading could take: the notebooks' own code, with the libraries already loaded."""

import asyncio
import time
from pathlib import Path

from eigenlab.grading.judge import use_kit_from
from eigenlab.grading.trusted import NOT_IN_GRADING
from eigenlab.kernel.inside.shell import the_shell
from eigenlab.notebooks.master import Master


def computing_time(master: Master, answers: dict[str, str], support: Path) -> float:
    """CPU seconds for one pass through the cells, hidden tests and PNG figures included."""
    use_kit_from(support)
    shell = the_shell()
    shell.take_streams()

    async def run() -> None:
        for cell in master.cells:
            if cell.cell_type == "code" and NOT_IN_GRADING not in cell.metadata.get("tags", []):
                shell.begin_cell(output_limit=2**20)
                await shell.execute(answers.get(cell.grade_id, cell.graded))

    started = time.process_time()
    asyncio.run(run())
    return time.process_time() - started
