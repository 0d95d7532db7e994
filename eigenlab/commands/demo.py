"""Grade a sample class, in a scratch course."""

import csv
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..authoring.sample_class import CLASSMATES, hand_in_classmates, sharing_one_run
from ..authoring.samples import (
    MADE_BY_DEMO,
    SAMPLES,
    hand_in,
    model_answers,
    partly_right_answers,
    remove_samples,
)
from ..course.folder import CourseFolder
from ..course.released import Released
from ..course.settings import CONFIG_FILE
from ..course.template import TEMPLATE, copy_course
from ..errors import EigenlabError
from ..files import AnyPath, remove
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
    copied_here: bool = False  # whether the graded samples are in this course's autograded/ too


def main() -> int:
    shown = demo(progress=True)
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


def demo(here: AnyPath = ".", *, progress: bool = False) -> Demo:
    """Grade a sample class in a scratch course, made in `here`/eigenlab-demo."""
    here = Path(here).resolve()
    assignments, shown = build_demo(here), Demo()
    for released in assignments:
        course = released.course
        # The samples are the course's own code, so they need no sandbox.
        course.sandbox = replace(course.sandbox, required=False)
        runner = sharing_one_run(released, local_runner(course))
        counter = Progress(f"Grading {released.name}:", silent=not progress)
        with course.lock(released.name):
            shown.faults |= grade_class(released, runner, SAMPLES, progress=counter).faults
            shown.faults |= grade_class(released, runner, CLASSMATES).faults
        shown.standings.append(read_standings(released))
    if assignments and (here / CONFIG_FILE).exists():
        shown.copied_here = show_samples(course, CourseFolder(here))
    return shown


def build_demo(here: Path) -> list[Released]:
    """Copy the course here (or else Eigenlab's own), release it and hand in the samples."""
    root = here / DEMO_FOLDER
    if root.exists() and not (root / MADE_BY_DEMO).exists():
        raise EigenlabError(f"{DEMO_FOLDER}/ exists, and the demo did not make it. Move it away.")
    if strangers := {path.name for path in root.glob("submitted/*")} - {*SAMPLES, *CLASSMATES}:
        raise EigenlabError(
            f"{DEMO_FOLDER}/ holds a hand-in from {min(strangers)}, which a new demo would "
            "delete. Move or delete the folder first."
        )
    remove(root)
    root.mkdir()
    (root / MADE_BY_DEMO).touch()
    copy_course(here if (here / CONFIG_FILE).exists() else TEMPLATE, root)

    course, assignments = CourseFolder(root), []
    for name in course.assignments():
        release(course, name)
        released = Released.load(course, name)
        for master in released.masters:
            answers = [model_answers(master), partly_right_answers(released, master), {}]
            for student, filled_in in zip(SAMPLES, answers, strict=True):
                hand_in(released, student, master, filled_in)
        hand_in_classmates(released)
        assignments.append(released)
    students = [s for s in (*SAMPLES, *CLASSMATES) if (root / "submitted" / s).exists()]
    with (root / "grades.csv").open("w", newline="", encoding="utf-8") as sheet:
        header = ["id", *(f"{released.name} (out of 20)" for released in assignments)]
        csv.writer(sheet).writerows([header, *([s] + [""] * len(assignments) for s in students)])
    return assignments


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
