"""Large graded classes, made quickly from one real run."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from eigenlab import authoring
from eigenlab.authoring.proof import with_plans
from eigenlab.authoring.samples import hand_in, model_answers
from eigenlab.course.database import database
from eigenlab.course.released import Released
from eigenlab.grading.verdicts import Job
from eigenlab.grading.workers import local_runner
from eigenlab.kernel import pool
from eigenlab.marks.store import Store


def sample_sentences() -> list[str]:
    samples = tomllib.loads(Path(authoring.__path__[0], "sample_class.toml").read_text("utf-8"))
    return re.findall(r"[A-Z][\w ,$]+\.", str(samples["written"]))


def store_class(released: Released, answers: Mapping[str, Mapping[str, str]]) -> None:
    """Give each student the model's verdict, with their own `answers` in its cells."""
    course, first = released.course, next(iter(answers))
    for master in released.masters:
        folder = hand_in(released, first, master, model_answers(master)).parent
    verdict = local_runner(course).grade(Job(with_plans(course, released.bundle()), folder))
    pool.stop()
    bare = replace(released)
    bare.support = {}  # the kit and the data need not be linked into each student's folder
    with database(course) as engine:
        store = Store(bare, engine)
        for student, own in answers.items():
            for master in released.masters:
                hand_in(released, student, master, {**model_answers(master), **own})
            theirs = {name: replace(v, text=_with(v.text, own)) for name, v in verdict.items()}
            store.save(student, released.key_of(student), theirs)
    os.sync()


def _with(text: str, answers: Mapping[str, str]) -> str:
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
        cell["source"] = answers.get(grade_id, cell["source"])
    return json.dumps(notebook)
