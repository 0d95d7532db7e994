"""Which of nbgrader's options cannot apply, since Eigenlab does that step in its own way."""

import difflib
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from nbgrader import converters, preprocessors
from nbgrader.apps import GenerateAssignmentApp
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, Configurable
from traitlets.utils.importstring import import_item

from .settings import SECTIONS

_OURS = "Eigenlab does this step itself"
_ALWAYS = "Eigenlab always puts the released cells and kernel back"
# What to do instead, for a class's options or for one of them. None means that it applies.
# An option that is given its default changes nothing, so it is never refused.
_INSTEAD: dict[type[Configurable], dict[str, str | None]] = {
    preprocessors.Execute: {
        "*": "c.Limits and c.Sandbox say how notebooks run",
        "timeout": None,
        "kernel_name": None,
    },
    preprocessors.IgnorePattern: {"*": "warnings and the student's own stderr cost nothing"},
    preprocessors.LimitOutput: {"*": "use c.Limits.output_mb"},
    preprocessors.OverwriteCells: {"*": _ALWAYS, "add_missing_cells": None},
    preprocessors.OverwriteKernelspec: {"*": _ALWAYS},
    preprocessors.DeduplicateIds: {"*": _ALWAYS},
    preprocessors.SaveCells: {"*": _OURS},
    preprocessors.SaveAutoGrades: {"*": _OURS},
    preprocessors.GetGrades: {"*": _OURS},
    preprocessors.AssignLatePenalties: {"*": "use c.Lateness", "plugin_class": None},
    converters.GenerateAssignment: {"*": _OURS, "preprocessors": None},
    converters.GenerateFeedback: {"*": _OURS},
    converters.Autograde: {
        "*": _OURS,
        "exclude_overwriting": None,
        "create_student": "every hand-in is graded, and `collect --roster` says who is enrolled",
    },
    CourseDirectory: {
        "notebook_id": "an assignment's notebooks are taken together",
        **dict.fromkeys(
            ["assignment_id", "student_id", "student_id_exclude"], "give it on the command line"
        ),
    },
    GenerateAssignmentApp: {"source_with_tests": "`release` fills in autotests as it goes"},
}
_OF_CONVERTERS = {
    "force": "give --force on the command line",
    "no_database": "give --no-db on the command line",
    "permissions": "use your umask, or c.CourseDirectory.groupshared",
    "pre_convert_hook": "call it from a script that uses eigenlab.Course",
    "post_convert_hook": "call it from a script that uses eigenlab.Course",
}


def problems_in(config: Config, is_shared: bool = False) -> Iterator[str]:
    """A shared file may also have sections for other programs."""
    entries = list(_entries(config))
    for section, name, value in entries:
        try:
            _import_plugins(section, name, value)
        except Exception as error:
            yield f"c.{section}.{name} cannot be imported: {error}."
    classes = set(_below(Configurable))
    classes = {c for c in classes if any(b.__module__.startswith("nbgrader.") for b in c.__mro__)}
    for section, name, value in entries:
        readers = [c for c in classes if section in c.section_names()]
        known = {option for c in readers for option in c.class_trait_names(config=True)}
        if section in SECTIONS:
            known = {field.name for field in fields(SECTIONS[section])}
        if name == "allow_errors" and value is True:
            continue  # nbgrader no longer takes it, but this is what happens
        if not (known or is_shared):
            sections = {*SECTIONS, *(each for c in classes for each in c.section_names())}
            yield f"c.{section}.{name}".rstrip(".") + _unknown(section, sections)
        elif isinstance(value, Config) and name[0].isupper() and known:
            yield f"c.{section}.{name} is a section inside another. Write c.{name} alone."
        elif name not in known and known and not is_shared:
            yield f"c.{section}.{name}" + _unknown(name, known)
        elif instead := _instead(section, name, value):
            yield f"c.{section}.{name} cannot apply, so remove it: {instead}."


def _entries(config: Config) -> Iterator[tuple[str, str, Any]]:
    for section, given in config.items():
        for name, value in given.items() if isinstance(given, Config) else [("", given)]:
            yield section, name, value


def _import_plugins(section: str, name: str, value: Any) -> None:
    """A plugin may bring options of its own."""
    if section == "ExchangeFactory" or name.endswith(("plugin", "plugin_class", "preprocessors")):
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str):
                import_item(each)


def _below(kind: type[Configurable]) -> Iterator[type[Configurable]]:
    for child in kind.__subclasses__():
        yield child
        yield from _below(child)


def _unknown(word: str, known: set[str]) -> str:
    nearest = difflib.get_close_matches(word, known, n=1)
    return " is not a setting." + "".join(f" Did you mean {each}?" for each in nearest)


def _instead(section: str, name: str, value: Any) -> str | None:
    if section in ("Assign", "Feedback"):
        return "that section's name now starts with Generate"
    for kind, advice in _INSTEAD.items():
        trait = kind.class_traits().get(name)
        if trait and section in kind.section_names() and value != trait.default():
            if issubclass(kind, converters.BaseConverter) and name in _OF_CONVERTERS:
                return _OF_CONVERTERS[name]
            if instead := advice.get(name, advice.get("*")):
                return instead
    return None
