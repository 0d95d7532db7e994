"""Made-up hand-ins, built from a release, the model solutions and the bank."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..course.bank import bank_files, load_bank
from ..course.folder import CourseFolder
from ..course.released import Released
from ..files import remove
from ..notebooks.master import Master

SAMPLES = ("sample-all-right", "sample-partly-right", "sample-blank")
MADE_BY_DEMO = ".made-by-demo"


def model_answers(master: Master) -> dict[str, str]:
    """The model answers as a student would have typed them, by grade_id."""
    return {cell.grade_id: cell.model_answer for cell in master.cells if cell.is_for_student}


def partly_right_answers(released: Released, master: Master) -> dict[str, str]:
    """The model answers, with a mistake from the bank in every third function."""
    answers = model_answers(master)
    banks = bank_files(released.course.root, released.name)
    for name in list(master.functions)[::3]:
        entries = load_bank(banks[name]).entries if name in banks else []
        mistakes = [entry.source for entry in entries if entry.kind == "known"]
        answers[master.functions[name].grade_id] = next(
            iter(mistakes), master.functions[name].released
        )
    return answers


def hand_in(released: Released, student: str, master: Master, answers: Mapping[str, str]) -> Path:
    """Write the released notebook, filled in with `answers`, as this student's hand-in."""
    path = released.course.path("submitted", released.name, student) / f"{master.name}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(filled_in(released, master, answers))
    return path


def filled_in(released: Released, master: Master, answers: Mapping[str, str]) -> str:
    name = f"{master.name}.ipynb"
    notebook = json.loads((released.course.path("release", released.name) / name).read_bytes())
    for cell in notebook["cells"]:
        grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
        cell["source"] = answers.get(grade_id, cell["source"])
    return json.dumps(notebook, indent=1)


def remove_samples(course: CourseFolder) -> None:
    """Remove the graded samples that the demo left in a course, before real work joins them."""
    for mark in course.step_folder("autograded").glob(f"*/{MADE_BY_DEMO}"):
        remove(mark.parent)
