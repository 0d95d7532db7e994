"""Grade a sample class in a scratch course, away from any real marks."""

import csv
import shutil
from pathlib import Path

from ..errors import EigenlabError
from ..files import remove
from .folder import Course
from .release import release
from .released import Released
from .samples import hand_in, model_answers, partly_right_answers
from .settings import CONFIG_FILE
from .template import TEMPLATE, copy_course

DEMO_FOLDER = "eigenlab-demo"
SAMPLES = ("sample-all-right", "sample-partly-right", "sample-blank")
_MADE_BY_DEMO = ".made-by-demo"


def build_demo(here: Path) -> list[Released]:
    """Copy the course here (or else Eigenlab's own), release it and hand in the samples."""
    root = here / DEMO_FOLDER
    if root.exists() and not (root / _MADE_BY_DEMO).exists():
        raise EigenlabError(f"{DEMO_FOLDER}/ exists, and the demo did not make it. Move it away.")
    if strangers := {path.name for path in root.glob("submitted/*")} - set(SAMPLES):
        raise EigenlabError(
            f"{DEMO_FOLDER}/ holds a hand-in from {min(strangers)}, which a new demo would "
            "delete. Move or delete the folder first."
        )
    remove(root)
    root.mkdir()
    (root / _MADE_BY_DEMO).touch()
    copy_course(here if (here / CONFIG_FILE).exists() else TEMPLATE, root)

    course, assignments = Course.open(root), []
    for name in course.assignments():
        release(course, name)
        released = Released.load(course, name)
        for master in released.masters:
            answers = [model_answers(master), partly_right_answers(released, master), {}]
            for student, filled_in in zip(SAMPLES, answers, strict=True):
                hand_in(released, student, master, filled_in)
        assignments.append(released)
    with (root / "grades.csv").open("w", newline="", encoding="utf-8") as sheet:
        header = ["id", *(f"{released.name} (out of 20)" for released in assignments)]
        csv.writer(sheet).writerows([header, *([s] + [""] * len(assignments) for s in SAMPLES)])
    return assignments


def show_samples(demo: Course, course: Course) -> bool:
    """Copy the graded samples to the course's autograded/, unless it has real work anywhere."""
    remove_samples(course)
    if any(any(course.step_folder(step).glob("[!.]*/")) for step in ("submitted", "autograded")):
        return False
    for student in SAMPLES:
        target = course.step_folder("autograded") / student
        target.mkdir(parents=True)
        (target / _MADE_BY_DEMO).touch()
        shutil.copytree(demo.step_folder("autograded") / student, target, dirs_exist_ok=True)
    return True


def remove_samples(course: Course) -> None:
    for student in SAMPLES:
        if (course.step_folder("autograded") / student / _MADE_BY_DEMO).exists():
            remove(course.step_folder("autograded") / student)
