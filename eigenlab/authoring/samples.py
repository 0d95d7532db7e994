"""Made-up hand-ins, built from a release, the model solutions and the bank."""

import json
import random
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..course.bank import bank_files, load_bank
from ..course.folder import CourseFolder
from ..course.released import Released
from ..files import remove
from ..notebooks.master import Master, Role

SAMPLES = ("sample-all-right", "sample-partly-right", "sample-blank")
CLASSMATES = tuple(f"sample-{number:02}" for number in range(1, 6))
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


def classmates_answers(master: Master, number: int) -> dict[str, str]:
    """The model's code, with answers that are worth marking, where we have written some."""
    samples = tomllib.loads(Path(__file__).with_name("sample_class.toml").read_text("utf-8"))
    answers = {}
    for cell in (cell for cell in master.cells if cell.role == Role.MANUAL):
        edits = samples["drawn"].get(cell.grade_id, [])
        choices = samples["written"].get(cell.grade_id) or [
            cell.model_answer.replace(old, new) for old, new in [("", ""), *edits] * bool(edits)
        ]
        if choices:
            shuffled = random.Random(cell.grade_id).sample(choices, len(choices))
            answers[cell.grade_id] = shuffled[number % len(choices)]
    return answers and model_answers(master) | answers


def hand_in(released: Released, student: str, master: Master, answers: Mapping[str, str]) -> Path:
    """Write the released notebook, filled in with `answers`, as this student's hand-in."""
    folder = released.course.path("submitted", released.name, student)
    folder.mkdir(parents=True, exist_ok=True)
    return write_notebook(folder, master, answers)


def write_notebook(folder: Path, master: Master, answers: Mapping[str, str]) -> Path:
    cells: list[dict[str, Any]] = [
        {"id": cell.id, "cell_type": cell.cell_type, "metadata": cell.metadata}
        | {"source": answers.get(cell.grade_id, cell.released)}
        | ({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
        for cell in master.cells
    ]
    notebook = {"cells": cells, "metadata": master.metadata, "nbformat": 4, "nbformat_minor": 5}
    (path := folder / f"{master.name}.ipynb").write_text(json.dumps(notebook, indent=1))
    return path


def remove_samples(course: CourseFolder) -> None:
    """Remove the graded samples that the demo left in a course, before real work joins them."""
    for mark in course.step_folder("autograded").glob(f"*/{MADE_BY_DEMO}"):
        remove(mark.parent)
