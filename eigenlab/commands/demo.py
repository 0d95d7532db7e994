"""Grade a sample class, in a scratch course."""

import csv
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..authoring.samples import (
    CLASSMATES,
    MADE_BY_DEMO,
    SAMPLES,
    classmates_answers,
    hand_in,
    model_answers,
    partly_right_answers,
    remove_samples,
)
from ..course.folder import CourseFolder
from ..course.released import NotReleased, Released
from ..course.settings import CONFIG_FILE
from ..course.template import TEMPLATE, copy_course
from ..errors import EigenlabError
from ..files import AnyPath, digest_files, files_under, replacing
from ..grading.workers import local_runner
from ..marks.standings import Standings, read_standings
from ..marks.summary import marks_table
from ..progress import Progress
from ._shared import say
from .grade import grade_class
from .release import release

DEMO_FOLDER = "eigenlab-demo"


@dataclass
class Demo:
    standings: list[Standings] = field(default_factory=list)  # for each assignment
    faults: dict[str, str] = field(default_factory=dict)  # by student
    was_kept: bool = False  # as it was, since someone has worked in it
    copied_here: bool = False  # whether the graded samples are in this course's autograded/ too


def main() -> int:
    shown = demo(progress=True)
    for standings in shown.standings:
        first = replace(standings, students=[s for s in standings.students if s.student in SAMPLES])
        say(f"\n{standings.released.name}, a sample class:", *marks_table(first))
        if more := len(standings.students) - len(first.students):
            say(f"  and {more} more samples, with written answers and drawings of every quality")
    say(*(f"  {student} failed: {fault}" for student, fault in shown.faults.items()))
    if shown.was_kept:
        say(f"\n{DEMO_FOLDER}/ has changes of yours, so it is kept. Delete it for a fresh demo.")
    graded = "autograded/" if shown.copied_here else f"{DEMO_FOLDER}/autograded/"
    say(
        "\nThe other points are for written answers and drawings, which a person marks.",
        "\nWhere to look next:",
        f"  {graded:26}the samples' graded notebooks",
        f"  {'release/' if shown.copied_here else f'{DEMO_FOLDER}/release/':26}what students get",
        f"  {DEMO_FOLDER + '/':26}a course to practise in: try `eigenlab mark pca` there",
    )
    return 1 if shown.faults else 0


def demo(here: AnyPath = ".", *, progress: bool = False) -> Demo:
    """Grade a sample class in a scratch course, made in `here`/eigenlab-demo."""
    here = Path(here).resolve()
    root, shown = here / DEMO_FOLDER, Demo()
    if root.exists() and not (root / MADE_BY_DEMO).exists():
        raise EigenlabError(f"{DEMO_FOLDER}/ exists, and the demo did not make it. Move it away.")
    shown.was_kept = root.exists() and (root / MADE_BY_DEMO).read_text() != _digest_of(root)
    if not shown.was_kept:
        with replacing(root) as new:
            copy_course(here if (here / CONFIG_FILE).exists() else TEMPLATE, new)
            shown.faults = _grade_samples(CourseFolder(new), progress)
            (new / MADE_BY_DEMO).write_text(_digest_of(new))
    course = CourseFolder(root)
    for name in course.assignments():
        with suppress(NotReleased):
            shown.standings.append(read_standings(Released.load(course, name)))
    if shown.standings and not shown.was_kept and (here / CONFIG_FILE).exists():
        shown.copied_here = show_samples(course, CourseFolder(here))
    return shown


def _digest_of(root: Path) -> str:
    return digest_files({n: path for n, path in files_under(root).items() if n[0] != "."})


def _grade_samples(course: CourseFolder, progress: bool) -> dict[str, str]:
    # The samples are the course's own code, so they need no sandbox.
    runner, names = local_runner(course, needs_sandbox=False), course.assignments()
    faults: dict[str, str] = {}
    for name in names:
        release(course, name)
        released = Released.load(course, name)
        for master in released.masters:
            samples = [model_answers(master), partly_right_answers(released, master), {}]
            for student, answers in zip(SAMPLES, samples, strict=True):
                hand_in(released, student, master, answers)
            for number, student in enumerate(CLASSMATES):
                if answers := classmates_answers(master, number):
                    hand_in(released, student, master, answers)
        counter = Progress(f"Grading {name}:", silent=not progress)
        students = course.students_in("submitted", name)
        faults |= grade_class(released, runner, students, progress=counter).faults
    students = [s for s in (*SAMPLES, *CLASSMATES) if (course.root / "submitted" / s).exists()]
    with (course.root / "grades.csv").open("w", newline="", encoding="utf-8") as sheet:
        header = ["id", *(f"{name} (out of 20)" for name in names)]
        csv.writer(sheet).writerows([header, *([s] + [""] * len(names) for s in students)])
    return faults


def show_samples(demo: CourseFolder, course: CourseFolder) -> bool:
    """Copy the graded samples to the course's autograded/, unless it has real work anywhere."""
    remove_samples(course)
    if any(any(course.step_folder(step).glob("[!.]*/")) for step in ("submitted", "autograded")):
        return False
    for student in SAMPLES:
        target = course.step_folder("autograded") / student
        target.mkdir(parents=True)
        (target / MADE_BY_DEMO).touch()
        shutil.copytree(demo.step_folder("autograded") / student, target, dirs_exist_ok=True)
    return True
