"""How fair and how sharp drafted tests are, on our own course.

Each notebook is stripped to a plain solved one and converted. The bank's right answers and mistakes
then meet the drafted tests, unedited, in the real grader. This fails if a right answer is rejected
or a typed-in result earns anything.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import nbformat
import psutil
from nbclient import NotebookClient

from eigenlab.authoring.bank_trials import try_entry
from eigenlab.authoring.staging import stage
from eigenlab.commands.new import Conversion, new_from
from eigenlab.course.bank import load_bank
from eigenlab.course.folder import CourseFolder
from eigenlab.course.template import TEMPLATE, copy_course
from eigenlab.files import copy_files, files_under
from eigenlab.grading.workers import local_runner
from eigenlab.kernel import pool

Result = TypeVar("Result")
_OURS = re.compile(
    r"(?ms)^### BEGIN HIDDEN TESTS.*?^### END HIDDEN TESTS|^(check|needs|labkit\.summary)\([^\n]*"
    r"|^@labkit\.runs_your_function\n"
)


def stripped(source: Path, folder: Path) -> Path:
    """With no metadata, tests or checks. A function is marked only by the line above it."""
    cells = []
    for cell in nbformat.read(source, 4).cells:
        if cell.cell_type != "code":
            cells.append(nbformat.v4.new_markdown_cell(cell.source))
        elif not cell.metadata.get("tags"):
            code = _OURS.sub("", cell.source)
            if code.startswith("## EDIT THIS FUNCTION"):
                code = re.sub(r".*### (BEGIN|END) SOLUTION\n?", "", code)
            if re.search(r"(?m)^[^#\n]", code):
                cells.append(nbformat.v4.new_code_cell(code.strip()))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / source.name)
    return folder / source.name


def _cpu_seconds(work: Callable[[], Result]) -> tuple[Result, float]:
    """Of all its processes. Nothing waits for the fork server's children, so they are sampled."""
    seen: dict[int, tuple[int, float, float]] = {}

    def sample() -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                times = process.cpu_times()
                seen[process.pid] = process.ppid(), sum(times[:2]), sum(times[2:4])

    def below(pid: int) -> float:
        return sum(
            own + max(waited_for, below(child))
            for child, (parent, own, waited_for) in seen.items()
            if parent == pid
        )

    start = time.process_time() - time.thread_time()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while wait([running], 0.1).not_done:
            sample()
    return running.result(), time.process_time() - time.thread_time() - start + below(os.getpid())


def _grade_bank(course: CourseFolder, made: Conversion, banks: Path) -> Counter[str]:
    counts, runner = Counter[str](), local_runner(course, needs_sandbox=False)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(runner.width) as threads:
        bundle = stage(course, made.notebook.stem, Path(folder)).bundle
        # The notebook's own asserts earn nothing, so only the drafted tests may catch a mistake.
        (master,) = bundle.masters
        master = replace(
            master, cells=[c for c in master.cells if c.points or c not in master.tests]
        )
        for row in (row for row in made.exercises if (banks / f"{row.exercise}.py").exists()):
            name, entries = row.exercise, load_bank(banks / f"{row.exercise}.py").entries
            counts["functions left to a person" if row.has_gap else "functions tested"] += 1
            trial = partial(try_entry, runner, bundle, master, name)
            entries = [] if row.has_gap else entries
            for entry, verdict in zip(entries, threads.map(trial, entries), strict=True):
                failures = [r.failure for r in verdict.tests.values() if r.failure]
                if entry.kind != "right":
                    outcome = "mistakes caught" if failures else "mistakes missed"
                    outcome = (
                        "typed in, and paid"
                        if entry.kind == "constant" and not failures
                        else outcome
                    )
                elif failures or verdict.mistakes[name].kind not in ("right", "unchecked"):
                    outcome = "right answers rejected"
                    print(*failures[:1] or [str(verdict.mistakes[name])])
                else:
                    outcome = "right answers accepted"
                counts[outcome] += 1
                if not outcome.endswith(("caught", "accepted")):
                    print(f"  {outcome}: {name}: {entry.label}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", default=["spring", "pca", "nmf"])
    counts = Counter[str]()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the plain run, as in our own kernels
    with tempfile.TemporaryDirectory() as name:
        copy_course(TEMPLATE, Path(name, "course"))
        course, solved = CourseFolder(Path(name, "course")), Path(name, "solved")
        for part in ("labkit", "data"):
            copy_files(files_under(TEMPLATE / part), solved / part)
        for notebook in parser.parse_args().notebooks:
            (source,) = TEMPLATE.glob(f"source/*/{notebook}.ipynb")
            path = stripped(source, solved)
            client = NotebookClient(
                nbformat.read(path, 4), resources={"metadata": {"path": solved}}
            )
            _, plain = _cpu_seconds(client.execute)
            made, seconds = _cpu_seconds(partial(new_from, course, f"{notebook}-converted", path))
            print(f"{notebook}: {seconds:.1f} s of CPU, {seconds / plain:.1f} times a plain run")
            print(*(f"  {row}" for row in made.exercises if row.has_gap), sep="\n")
            counts += _grade_bank(course, made, TEMPLATE / "bank" / source.parent.name)
            pool.stop()
    print("".join(f"{count:4} {outcome}\n" for outcome, count in sorted(counts.items())), end="")
    mistakes = counts["mistakes caught"] + counts["mistakes missed"]
    print(f"{counts['mistakes caught'] / mistakes:.1%} of the mistakes are caught.")
    return 1 if counts["right answers rejected"] or counts["typed in, and paid"] else 0


if __name__ == "__main__":
    sys.exit(main())
