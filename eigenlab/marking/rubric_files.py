"""Rubrics as files in rubrics/, which hold nothing of any student's and go on to next term."""

import json
import os
import tomllib
from pathlib import Path

from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import replacing
from .rubrics import Rubric, read_items, read_points

FOLDER = "rubrics"


def rubric_path(course: CourseFolder, key: dict[str, str]) -> Path:
    return course.root / FOLDER / key["assignment"] / key["notebook"] / f"{key['cell']}.toml"


def read_rubric(path: Path) -> Rubric | None:
    try:
        typed = tomllib.loads(path.read_text("utf-8-sig"))
        if unknown := typed.keys() - {"out_of", "withhold_wording", "guide", "item"}:
            raise EigenlabError(f"{min(unknown)!r} means nothing here.")
        if (out_of := read_points(typed.get("out_of"))) is None:
            raise EigenlabError("It needs the question's points, as in out_of = 4.")
        if not isinstance(withheld := typed.get("withhold_wording", False), bool):
            raise EigenlabError("withhold_wording is true or false, with no quotes.")
        items = read_items(typed.get("item", []), float("inf"))
        return Rubric(items, out_of, withheld, str(typed.get("guide", "")))
    except FileNotFoundError:
        return None
    except UnicodeError:
        raise EigenlabError(f"{path} is not in UTF-8. Save it again as that.") from None
    except (tomllib.TOMLDecodeError, EigenlabError) as error:
        raise EigenlabError(f"{path}: {error}") from None


def write_rubric(path: Path, rubric: Rubric) -> None:
    lines = [
        "# `eigenlab mark` takes up changes made here. Keep each id; a new item needs none.",
        f"out_of = {rubric.out_of:.15g}",
        f"withhold_wording = {json.dumps(rubric.withheld)}",
        f"guide = {_quoted(rubric.guide)}",
    ]
    for item in rubric.items:
        lines += ["", "[[item]]", f"id = {_quoted(item.id)}", f"points = {item.points:.15g}"]
        lines += [f"text = {_quoted(item.text)}"]
        lines += [f"instead_of = {_quoted(item.instead_of)}"] * bool(item.instead_of)
    with replacing(path) as new, new.open("w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
        file.flush()
        os.fsync(file.fileno())


def _quoted(text: str) -> str:
    # TOML's strings are JSON's, but for one more character that must be escaped.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
