"""A file for each command, and `Course`, whose methods they are.

A file's docstring is the command's help, `arguments` declares its flags, and `main` is given them
and prints. The function named like the file does the work, and returns data.
"""

import inspect
import pkgutil
from importlib import import_module
from typing import Any

from ..course.folder import CourseFolder

COMMANDS = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]


class _Method:
    """A command's function, imported on first use. It is static unless it takes a `course`."""

    def __init__(self, command: str, function: str) -> None:
        self._module, self._function = f"{__name__}.{command}", function

    def __get__(self, course: object, owner: type) -> Any:
        function = getattr(import_module(self._module), self._function)
        takes_course = "course" in inspect.signature(function).parameters
        return function.__get__(course, owner) if takes_course else function


class Course(CourseFolder):
    """The course in a folder that holds grader_config.py.

    Every method raises EigenlabError, with a one-line message, for what the user can put right.
    """

    export_all = _Method("export", "export_all")
    new_from = _Method("new", "new_from")


for _name in COMMANDS:
    if _name != "mark":  # a server
        setattr(Course, _name, _Method(_name, _name))
