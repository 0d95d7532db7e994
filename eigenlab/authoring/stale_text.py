"""Find what an assignment's text and given code still say of parts that it no longer has."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from ..notebooks.code import bound_by, free_names
from ..notebooks.master import Master, MasterCell

_POINTS = r"(\d+(?:\.\d+)?)"
_HEADING = re.compile(rf"(?m)^#+ .*\({_POINTS} points?\)")
_TOTAL = re.compile(rf"(?:{_POINTS} of (?:its|the) )?{_POINTS} points")
_CHECKED = re.compile(r"\b(?:check|needs)\(([^)]*)\)")


def stale_text(
    masters: Sequence[Master],
    pages: Mapping[str, str],
    known_notebooks: Collection[str],
    past_exercises: Collection[str],
) -> list[str]:
    """`pages` are other texts that students get, by their files' names."""
    code = [cell for master in masters for cell in master.cells if cell.cell_type == "code"]
    dropped = set(past_exercises) - {name for cell in code for name in bound_by(cell.model)}
    groups = [master.exercises() for master in masters]
    groups.append([exercise for group in groups for exercise in group])
    total = sum(exercise.points for exercise in groups[-1])
    sums = {exercise.points for exercise in groups[-1]} | {
        sum(exercise.points for exercise in group if exercise.is_manual in kinds)
        for group in groups
        for kinds in ((True,), (False,), (True, False))
    }

    def in_prose(text: str, states_totals: bool) -> Iterator[str]:
        for name in re.findall(r"\b([\w-]+)\.ipynb", text):
            if name not in known_notebooks:
                yield f"names {name}.ipynb, which is not in the course"
        for name in sorted(dropped.intersection(re.findall(r"`(\w+)[`(]", text))):
            yield f"names {name}, which is no longer an exercise"
        for found in _TOTAL.finditer(_HEADING.sub("", text)) if states_totals else ():
            if {float(number) for number in found.groups() if number} - sums:
                yield f'says "{found[0]}", but the assignment has {total:g}'

    found = [
        f"{name} {problem}" for name, text in pages.items() for problem in in_prose(text, True)
    ]
    for master in masters:
        for number, cell in enumerate(master.cells, start=1):
            if cell.cell_type == "code":
                problems = [
                    f"uses {name}, which nothing defines"
                    for name in sorted(dropped & _names_used(cell))
                ]
            else:
                problems = [*in_prose(cell.released, number == 1), *_in_points(master, cell)]
            found += [f"{master.name}.ipynb, cell {number}, {problem}" for problem in problems]
    return list(dict.fromkeys(found))


def _names_used(cell: MasterCell) -> set[str]:
    checked = re.findall(r"[\"'](\w+)[\"']", " ".join(_CHECKED.findall(cell.released)))
    return {*free_names(cell.released), *checked}


def _in_points(master: Master, cell: MasterCell) -> Iterator[str]:
    """A heading's points are those of the cells down to the next heading of its level or above."""
    below = master.cells[master.cells.index(cell) :]
    for heading in _HEADING.finditer(cell.released):
        level = len(heading[0]) - len(heading[0].lstrip("#"))
        ends = re.compile(rf"(?m)^#{{1,{level}}} ")
        texts = [cell.released[heading.end() :], *(other.released for other in below[1:])]
        points = 0.0
        for other, text in zip(below, texts, strict=True):
            if other.cell_type != "code" and ends.search(text):
                break
            points += other.points
        if abs(points - float(heading[1])) > 1e-9:
            yield f'says "{heading[0].lstrip("# ")}", but the cells below it are worth {points:g}'
    if table := re.search(r"(?mi)^\|.*\| *points *\|\n\|[-:| ]+\n((?:\|.*\n?)+)", cell.released):
        entries = [
            row.split("|")[-2] for row in table[1].splitlines() if "total" not in row.lower()
        ]
        listed = sum(map(float, re.findall(_POINTS, " ".join(entries))))
        if abs(listed - (points := sum(other.points for other in master.cells))) > 1e-9:
            yield f"has a table that adds up to {listed:g} points, but the notebook has {points:g}"
