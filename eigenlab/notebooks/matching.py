"""Work out which of the master's cells each handed-in cell is a version of, if any."""

from difflib import SequenceMatcher

from .code import statements
from .master import Master, MasterCell, Role, squeezed, text_digest
from .notebook import HandedCell

_LONGEST_COMPARED = 2_000  # words


def match_cells(master: Master, handed: list[HandedCell]) -> list[int | None]:
    """For each handed-in cell, a position in the master, or None for the student's own."""
    cells = master.cells
    by_grade_id = {old: index for index, cell in enumerate(cells) for old in cell.earlier_ids}
    by_grade_id |= {cell.grade_id: index for index, cell in enumerate(cells) if cell.grade_id}
    by_id = {cell.id: index for index, cell in enumerate(cells)}
    places = [by_grade_id.get(cell.grade_id, by_id.get(cell.cell_id)) for cell in handed]

    _match_by_text(master, handed, places)
    for position, cell in enumerate(handed):
        if places[position] is None and cell.cell_type == "code":
            names = {name for part in statements(cell.source) for name in part.functions}
            homes = [by_id[home.id] for name, home in master.functions.items() if name in names]
            places[position] = next((home for home in homes if home not in places), None)
    _match_by_position(master, handed, places)
    return places


def without_retired(master: Master, handed: list[HandedCell]) -> list[HandedCell]:
    """Leave out the cells that an earlier release had, and this one has not."""
    retired = set(master.retired)
    return [c for c in handed if not retired or not retired & {c.grade_id, text_digest(c.source)}]


def _match_by_text(master: Master, handed: list[HandedCell], places: list[int | None]) -> None:
    by_text: dict[str, list[int]] = {}
    for index, cell in enumerate(master.cells):
        for form in cell.released_forms:
            by_text.setdefault(form, []).append(index)
    previous = -1
    for position, cell_handed in enumerate(handed):
        if places[position] is None:
            options = [i for i in by_text.get(squeezed(cell_handed.source), []) if i not in places]
            # All the written answers' stubs read alike, so take the next one down.
            places[position] = min(options, key=lambda i: (i < previous, i), default=None)
        place = places[position]
        previous = previous if place is None else place


def _match_by_position(master: Master, handed: list[HandedCell], places: list[int | None]) -> None:
    """Give an unmatched master cell a stray cell that stands where it should."""
    previous, guessed = -1, None
    for position, cell in enumerate(handed):
        if places[position] is None:
            for index in range(previous + 1, len(master.cells)):
                if index in places:
                    break
                if _could_be(cell, master.cells[index], master):
                    places[position] = guessed = index
                    break
        # Either of two strays could be the written answer, so the marker gets both.
        if places[position] is None and guessed == previous:
            original = master.cells[previous]
            if original.role == Role.MANUAL and _could_be(cell, original, master):
                places[position] = previous
        place = places[position]
        previous = previous if place is None else place


def _could_be(cell: HandedCell, original: MasterCell, master: Master) -> bool:
    if cell.cell_type != original.cell_type or not cell.source.strip():
        return False
    if original.is_for_student:
        return original not in master.functions.values()
    mine, theirs = [text.split()[:_LONGEST_COMPARED] for text in (cell.source, original.released)]
    return SequenceMatcher(None, mine, theirs).ratio() > 0.7
