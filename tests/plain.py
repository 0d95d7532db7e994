"""The oracle: plain nbgrader, on a real kernel."""

import re
import shutil

from nbgrader.api import Gradebook

from eigenlab.kernel.pool import KERNEL_ENVIRONMENT

from .support import BIN, program


def plain_course(room, root):
    """The marks for the same source and hand-ins, under nbgrader with no limit on time."""
    for folder in ("source", "submitted"):
        shutil.copytree(room.root / folder, root / folder)
    (root / "nbgrader_config.py").write_text("c = get_config()\nc.Execute.timeout = None\n")
    speed = {
        name: value
        for name, value in KERNEL_ENVIRONMENT.items()
        if re.search("THREADS|MALLOC", name)
    }
    for command in ("generate_assignment", "autograde"):
        done = program(
            root,
            "nbgrader",
            command,
            room.assignment,
            env={**speed, "PATH": f"{BIN}:/usr/bin:/bin"},
        )
        assert done.returncode == 0, done.stdout
    return automatic_marks(root, room.assignment)


def automatic_marks(root, assignment):
    with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
        return {
            (submission.student_id, grade.name): grade.auto_score
            for submission in gradebook.find_assignment(assignment).submissions
            for notebook in submission.notebooks
            for grade in notebook.grades
        }
