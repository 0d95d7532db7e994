"""Read the solved notebook, and find the files beside it that it uses."""

import json
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

import jupytext
import nbformat

from ...course.folder import CourseFolder
from ...errors import EigenlabError
from ...files import files_under, is_clutter
from ...notebooks.master import Role
from ..kit import KIT
from . import otter
from .cells import Cell
from .marks import answers_apart, read_marks

_PATH = re.compile(r"""(?:["']|\]\(|%run +|!\w+ +)(?:\./)?([^"'()/\n]+)""")
_IMPORT = re.compile(r"(?m)^\s*(?:from +(\w+)|import +([\w, .]+))")
_SOLUTIONS = re.compile(rb"BEGIN SOLUTION|#[ <-]*SOLUTION")
_PRIVATE = ("bank", "attempts", "rubrics", "gradebook.db", "grader_config.py")


def read_original(path: Path, chosen: Collection[str]) -> tuple[list[Cell], list[str]]:
    """Its cells, with nbgrader's markers, and any files that it lists."""
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n")
        if path.suffix.lower() == ".ipynb":
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        else:
            notebook = jupytext.reads(text, fmt=path.suffix.lower())
        cells = [
            Cell(c.cell_type, c.source.replace("\r\n", "\n"), number=n, original=dict(c))
            for n, c in enumerate(notebook.cells, start=1)
        ]
    except Exception as error:  # both libraries raise many kinds
        reason = getattr(error, "strerror", "") or str(error).partition("\n")[0][:120]
        raise EigenlabError(f"it cannot be read as a notebook: {reason}") from error
    if (language := notebook.metadata.get("kernelspec", {}).get("language", "python")) != "python":
        raise EigenlabError(f"it is in {language}, and only Python can be converted.")
    if any(c.original.get("metadata", {}).get("nbgrader", {}).get("grade") for c in cells):
        raise EigenlabError("it is an nbgrader assignment already. Copy it into source/.")
    listed: list[str] = []
    if otter.is_master(cells):
        cells, listed = otter.read_master(cells)
    else:
        for cell in (cells := answers_apart(cells)):
            read_marks(cell, chosen)
    answers = "\n".join(cell.source for cell in cells if cell.role == Role.ANSWER)
    for name in chosen:
        if not re.search(rf"(?m)^(def|class) +{re.escape(name)}\b", answers):
            raise EigenlabError(f"no cell defines a function or class called {name}.")
    if not any(cell.role in (Role.ANSWER, Role.MANUAL) for cell in cells):
        raise EigenlabError("no solution is marked. Name each function with --exercise NAME.")
    return cells, listed


def neighbours(course: CourseFolder, path: Path, texts: list[str]) -> dict[str, Path]:
    """What these texts name or import, and what that imports. Students will get all of it."""
    private = [*course.private_folders(), *(course.root / name for name in _PRIVATE)]
    found, pending = dict[str, Path](), list(texts)
    while pending:
        text = pending.pop()
        modules = re.findall(r"\w+", " ".join(map("".join, _IMPORT.findall(text))))
        named = {re.sub(r"\{.*?\}|%[sd]", "*", name) for name in _PATH.findall(text)}
        named = {name for name in named if re.search(r"\w\w", name)}
        for entry in sorted(path.absolute().parent.iterdir()):
            is_module = entry.name.removesuffix(".py") in modules
            is_used = is_module or any(fnmatchcase(entry.name, name) for name in named)
            is_private = any(own.resolve().is_relative_to(entry.resolve()) for own in private)
            if is_used and not (is_private or is_clutter(entry.name) or entry.name == KIT):
                inner = {f"{entry.name}/{n}": p for n, p in files_under(entry, True).items()}
                for name, file in (inner if entry.is_dir() else {entry.name: entry}).items():
                    is_twin = file.stem == path.stem and file.suffix in (
                        ".py",
                        ".md",
                        ".html",
                        ".pdf",
                    )
                    if name not in found and file.suffix != ".ipynb" and not is_twin:
                        found[name] = file
                        pending += (
                            [file.read_text("utf-8", "replace")] if file.suffix == ".py" else []
                        )
    for name, file in found.items():
        if file.suffix in (".py", ".md") and _SOLUTIONS.search(file.read_bytes()):
            raise EigenlabError(
                f"it uses {name}, which has solutions that students would get. "
                "Take them out or, if students may see them, take out their marks."
            )
    return found
