"""What the hooks into nbgrader's converters share."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

from nbgrader.converters import BaseConverter, NbGraderException

from ..course.folder import CourseFolder
from ..errors import EigenlabError, GraderFault


@contextmanager
def refusing_in_one_line(converter: BaseConverter) -> Iterator[CourseFolder]:
    """Give the converter's course, and turn our errors into the kind that nbgrader expects."""
    try:
        if converter.coursedir.notebook_id != "*":
            raise EigenlabError("--notebook cannot apply: the notebooks are taken together.")
        if converter.config.Execute.get("enabled") is False:
            raise EigenlabError("--no-execute cannot apply: saved outputs are never graded.")
        yield CourseFolder(converter.config, converter.coursedir)
    except (EigenlabError, GraderFault) as error:
        converter.log.error("%s", error)
        raise NbGraderException(str(error)) from None


def chosen_assignments(command: Any, course: CourseFolder) -> list[str]:
    return [n for n in course.assignments() if _fits(n, command.coursedir.assignment_id or "*")]


def is_chosen(command: Any, student: str) -> bool:
    excluded = command.coursedir.student_id_exclude.split(",")
    return _fits(student, command.coursedir.student_id) and student not in excluded


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
