"""Short equivalents of released names whose job has gone. Only _moved.py leads here."""

from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode, read
from nbgrader.preprocessors import NbGraderPreprocessor

from .api import Course
from .course import folder
from .execution.kernel import Kernel
from .execution.values import Named

Resources = dict[str, Any]


@dataclass(frozen=True)
class RemoteFunction(Named):
    """Calls the function of this name in a kernel."""

    kernel: Kernel

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.kernel.fetch(self.name)(*args, **kwargs)


class GradeHandIn(NbGraderPreprocessor):
    """Grade the hand-in that a notebook belongs to, and give the graded notebook."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        about, course = resources["nbgrader"], folder.Course(self.config)
        Course(course).grade(about["assignment"], students=[about["student"]])
        graded = course.path("autograded", about["assignment"], about["student"])
        return read(graded / f"{about['notebook']}.ipynb", as_version=4), resources
