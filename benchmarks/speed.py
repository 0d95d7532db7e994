"""`make bench`: plain nbgrader, eigenlab and the floor, side by side."""

import argparse
import compileall
import random
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import nbformat
from joblib import cpu_count
from nbgrader.api import Gradebook

import eigenlab
from eigenlab.authoring.samples import hand_in, model_answers
from eigenlab.commands.init import init
from eigenlab.commands.release import release
from eigenlab.course.bank import bank_files, load_bank
from eigenlab.course.released import Released
from eigenlab.course.template import TEMPLATE
from eigenlab.kernel import pool
from eigenlab.notebooks.master import NOT_IN_GRADING, Master

from .floor import computing_time
from .measure import measure

# No other function calls these, so a mistake in one costs the same under plain nbgrader.
_LEAVES = ("variance_along", "reconstruction_errors", "normalize_nmf")

Work = list[tuple[Master, dict[str, str]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["pca", "nmf", "mistakes", "ordinary"])
    parser.add_argument("--students", type=int, default=20, help="five times as many if ordinary")
    parser.add_argument("--skip-nbgrader", action="store_true", help="for profiling eigenlab")
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(eigenlab.__file__).parent):
        compileall.compile_dir(folder, quiet=2, workers=0)
    for case in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            if case == "mistakes":
                cost_of_mistakes(Path(scratch), options.students)
            else:
                count = options.students * (5 if case == "ordinary" else 1)
                against_nbgrader(Path(scratch), case, count, not options.skip_nbgrader)


def against_nbgrader(scratch: Path, assignment: str, count: int, with_nbgrader: bool) -> None:
    released, work, rows = _course(ours := scratch / "eigenlab", assignment), Work(), {}
    for number in range(count):
        if assignment == "ordinary":
            work += _hand_in_ordinary(released, number)
        else:
            work += _hand_in_sample(released, number, list(_LEAVES) * (number % 4 == 0))
    if with_nbgrader:
        plain = _plain_course(ours, scratch / "nbgrader", assignment)
        rows["nbgrader"] = measure(plain, [["nbgrader", "autograde", assignment]])
    rows["eigenlab"] = measure(ours, [["eigenlab", "grade", assignment]])
    floor = _floor(work, released.bundle().support)
    if with_nbgrader:
        _require_same_results(plain, ours, assignment)

    compared = "; the same marks, and no figure lost" * with_nbgrader
    print(f"\n{assignment}: {count} hand-ins, {cpu_count()} cores{compared}")
    print(f"{'':12}{'seconds':>9}{'a student':>11}{'/ eigenlab':>12}{'/ floor':>9}{'peak MB':>9}")
    times = {name: row.seconds for name, row in rows.items()} | {"the floor": floor}
    for name, seconds in times.items():
        ratios = f"{seconds / times['eigenlab']:12.2f}{seconds / floor:9.2f}"
        memory = f"{rows[name].peak_mb:9.0f}" if name in rows else ""
        print(f"{name:12}{seconds:9.1f}{seconds / count:11.2f}{ratios}{memory}", flush=True)


def cost_of_mistakes(scratch: Path, count: int) -> None:
    """The same NMF class, all right and then with two of its functions wrong in every notebook."""
    seconds = []
    for wrong in (0, 2):
        released = _course(root := scratch / str(wrong), "nmf")
        pairs = list(combinations(released.masters[0].functions, wrong))
        for number in range(count):
            _hand_in_sample(released, number, pairs[number * len(pairs) // count])
        seconds.append(measure(root, [["eigenlab", "grade", "nmf"]]).seconds)
    right, mistaken = seconds
    print(f"\nnmf: {count} hand-ins take {right:.1f} s if all are right, and {mistaken:.1f} s")
    print(f"with two mistakes in each: {mistaken / right:.2f} times as long", flush=True)


def _course(root: Path, assignment: str) -> Released:
    course = init(root)
    if assignment == "ordinary":  # the manual's example, without its trusted tests
        notebook = nbformat.read(TEMPLATE / "examples/kmeans/kmeans.ipynb", as_version=4)
        notebook.metadata.pop("eigenlab")
        (root / "source/ordinary").mkdir()
        nbformat.write(notebook, root / "source/ordinary/kmeans.ipynb")
    release(course, assignment)
    pool.stop()
    return Released.load(course, assignment)


def _hand_in_ordinary(released: Released, number: int) -> Work:
    """The models; a quarter of the class leaves one answer blank."""
    (master,) = released.masters
    answers = {name: f"{text}\n\n# Sample {number}" for name, text in model_answers(master).items()}
    if number % 4 == 0:
        del answers[random.Random(number).choice(list(master.answers.values())).grade_id]
    hand_in(released, f"sample-{number}", master, answers)
    return [(master, answers)]


def _hand_in_sample(released: Released, number: int, wrong: Collection[str]) -> Work:
    """Each function is one of the bank's right answers or, if it is to be `wrong`, its mistakes."""
    work = []
    banks = bank_files(released.course.root, released.name)
    for master in released.masters:
        answers = {
            name: f"{text}\n\n# Sample {number}" for name, text in model_answers(master).items()
        }
        for name in master.functions:
            chance, kind = random.Random(f"{name} {number}"), "known" if name in wrong else "right"
            entries = [entry for entry in load_bank(banks[name]).entries if entry.kind == kind]
            # Plain nbgrader gives no points for a right answer that causes a NumPy warning.
            entries = [entry for entry in entries if "nan_to_num" not in entry.source]
            sources = [entry.source for entry in entries] + [answers[name]] * (kind == "right")
            # An unused variable makes each function's code unlike every other student's.
            answers[name] = re.sub(
                r"(?m)^    return ", f"    sample = {number}\n    return ", chance.choice(sources)
            )
        hand_in(released, f"sample-{number}", master, answers)
        work.append((master, answers))
    return work


def _plain_course(ours: Path, root: Path, assignment: str) -> Path:
    for folder in ("source", "submitted"):
        shutil.copytree(ours / folder, root / folder)
    for path in root.rglob("*.ipynb"):  # so that both skip the same cells
        path.write_text(path.read_text().replace(f'"{NOT_IN_GRADING}"', '"skip-execution"'))
    (root / "nbgrader_config.py").write_text("c = get_config()\nc.Execute.timeout = 600\n")
    measure(root, [["nbgrader", "generate_assignment", assignment]])
    return root


def _floor(work: Work, support: Path) -> float:
    with ThreadPoolExecutor(cpu_count()) as threads:
        total = sum(threads.map(lambda pair: pool.run(computing_time, *pair, support), work))
    pool.stop()
    return float(total / cpu_count())


def _require_same_results(theirs: Path, ours: Path, assignment: str) -> None:
    def marks(root: Path) -> set[tuple[str, float]]:
        with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
            return {
                (s.student_id, s.score) for s in gradebook.find_assignment(assignment).submissions
            }

    if different := marks(theirs) ^ marks(ours):
        raise SystemExit(f"{theirs.name} and eigenlab differ in their marks: {sorted(different)}")
    for path in theirs.glob(f"autograded/*/{assignment}/*.ipynb"):
        own = ours / path.relative_to(theirs)
        if own.read_text().count('"image/png"') < path.read_text().count('"image/png"'):
            raise SystemExit(f"eigenlab lost a figure of {path.relative_to(theirs)}")


if __name__ == "__main__":
    main()
