"""`make bench`: plain nbgrader, eigenlab, a regrade and the floor, side by side."""

import argparse
import compileall
import random
import re
import shutil
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import cpu_count
from nbgrader.api import Gradebook

import eigenlab
from eigenlab.authoring.samples import hand_in, model_answers
from eigenlab.commands.init import init
from eigenlab.commands.release import release
from eigenlab.course.bank import bank_files, load_bank
from eigenlab.course.folder import CourseFolder
from eigenlab.course.released import Released
from eigenlab.kernel import pool
from eigenlab.notebooks.master import NOT_IN_GRADING, Master

from .floor import computing_time
from .measure import measure

# No other function calls these, so a mistake in one costs the same under plain nbgrader.
_LEAVES = {"spring": "variance_along", "pca": "reconstruction_errors", "nmf": "normalize_nmf"}

Work = list[tuple[Master, dict[str, str]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=["pca", "nmf"])
    parser.add_argument("--students", type=int, default=20)
    parser.add_argument("--skip-nbgrader", action="store_true", help="for profiling eigenlab")
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(eigenlab.__file__).parent):
        compileall.compile_dir(folder, quiet=2, workers=0)
    for assignment in options.assignments:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), assignment, options.students, not options.skip_nbgrader)


def compare(scratch: Path, assignment: str, count: int, with_nbgrader: bool) -> None:
    init(ours := scratch / "eigenlab")
    course = CourseFolder(ours)
    release(course, assignment)
    pool.stop()
    released = Released.load(course, assignment)
    work = [pair for number in range(count) for pair in _hand_in_sample(released, number)]

    rows = {}
    if with_nbgrader:
        plain = _plain_course(ours, scratch / "nbgrader", assignment)
        rows["nbgrader"] = measure(plain, [["nbgrader", "autograde", assignment]])
    rows["eigenlab"] = measure(ours, [["eigenlab", "grade", assignment]])
    floor = _floor(work, released.bundle().support)
    if with_nbgrader:
        _require_same_results(plain, ours, assignment)
    _correct_a_hidden_test(course, assignment)
    rows["after correcting a test"] = measure(ours, [["eigenlab", "grade", assignment]])

    compared = "; the same marks, and no figure lost" * with_nbgrader
    print(f"\n{assignment}: {count} hand-ins, {cpu_count()} cores{compared}")
    print(f"{'':28}{'seconds':>9}{'a student':>11}{'/ eigenlab':>12}{'/ floor':>9}{'peak MB':>9}")
    times = {name: row.seconds for name, row in rows.items()} | {"the floor": floor}
    for name, seconds in times.items():
        ratios = f"{seconds / times['eigenlab']:12.2f}{seconds / floor:9.2f}"
        memory = f"{rows[name].peak_mb:9.0f}" if name in rows else ""
        print(f"{name:28}{seconds:9.1f}{seconds / count:11.2f}{ratios}{memory}", flush=True)


def _hand_in_sample(released: Released, number: int) -> Work:
    """Every function is one of its right answers, and for some students one is a mistake."""
    chance, work = random.Random(number), []
    banks = bank_files(released.course.root, released.name)
    for master in released.masters:
        answers = {
            name: f"{text}\n\n# Sample {number}" for name, text in model_answers(master).items()
        }
        swaps = dict.fromkeys(master.functions, "right")
        if number % 4 == 0:
            swaps[_LEAVES[master.name]] = "known"
        for name, kind in swaps.items():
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


def _correct_a_hidden_test(course: CourseFolder, assignment: str) -> None:
    """Change the seed of the first test that has one."""
    path = course.path("source", assignment) / f"{assignment}.ipynb"
    text, count = re.subn(r"default_rng\((\d{3})\)", r"default_rng(1\1)", path.read_text(), count=1)
    assert count
    path.write_text(text)
    release(course, assignment)
    pool.stop()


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
