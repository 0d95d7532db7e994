"""Rebuild a handed-in notebook on the master's cells, losing nothing that the student wrote."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .code import Statement, bound_by, joined, needed, statements
from .master import Master, MasterCell, Role
from .matching import match_cells, without_retired
from .notebook import HandedCell


@dataclass(eq=False)
class Cell:
    """A cell of the rebuilt notebook. With no master, it is an extra cell of the student's."""

    cell_type: str
    source: str
    master: MasterCell | None = None
    attachments: dict[str, Any] = field(default_factory=dict)
    order: int = -1  # where the student had it
    handed: list[HandedCell] = field(default_factory=list)  # those that it was made from
    outputs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def role(self) -> Role:
        return self.master.role if self.master else Role.EXTRA

    @property
    def is_blank(self) -> bool:
        return not self.source.strip() or bool(
            self.master and self.master.is_untouched(self.source)
        )

    @property
    def is_students(self) -> bool:
        """Whether the student wrote any of it."""
        return not (self.master and (self.source == self.master.graded or self.is_blank))

    @property
    def statements(self) -> tuple[Statement, ...]:
        return statements(self.source) if self.cell_type == "code" else ()


@dataclass
class Rebuilt:
    cells: list[Cell]
    repairs: list[str]
    redefined: list[str] = field(default_factory=list)  # functions with rival definitions
    is_unlike_release: bool = False

    def cell_for(self, original: MasterCell) -> Cell:
        return next(cell for cell in self.cells if cell.master is original)

    def version_of(self, cell: Cell) -> Cell:
        """The cell here that holds one from another arrangement, or else that one itself."""
        if cell.master and not cell.is_students:
            return self.cell_for(cell.master)
        return next((c for c in self.cells if c is cell or set(c.handed) & set(cell.handed)), cell)

    def is_unanswered(self, cell: Cell) -> bool:
        """Whether a cell is blank, with no stray cell that a marker should look at first."""
        position = self.cells.index(cell)
        beside = self.cells[max(position - 1, 0) : position + 2]
        return cell.is_blank and not any(
            other.role == Role.EXTRA
            and (cell.cell_type == "code" or not other.statements or other in beside)
            for other in self.cells
        )


def rebuild(master: Master, handed: list[HandedCell]) -> Rebuilt:
    handed = without_retired(master, handed)
    places = match_cells(master, handed)
    rebuilt = _lay_out(master, handed, places)
    _describe_damage(master, handed, places, rebuilt.repairs)
    rebuilt.is_unlike_release = _is_unlike_release(master, handed, places)
    _follow_renames(master, rebuilt)
    _settle_definitions(master, rebuilt)
    _bring_helpers_forward(master, rebuilt)
    _adopt_stray_answers(master, rebuilt)
    return rebuilt


def as_written(master: Master, handed: list[HandedCell]) -> Rebuilt:
    """The code in the student's own order, with locked cells put back, as nbgrader would run it."""
    handed = without_retired(master, handed)
    places = match_cells(master, handed)
    last = {place: order for order, place in enumerate(places)}
    cells = []
    for order, (cell, place) in enumerate(zip(handed, places, strict=True)):
        original = master.cells[place] if place is not None and last[place] == order else None
        is_tagged = original is not None and cell.grade_id in {
            original.grade_id,
            *original.earlier_ids,
        } - {""}
        kind, source = original.cell_type if original and is_tagged else cell.cell_type, cell.source
        if original and (original.role == Role.TEST or (original.is_locked and is_tagged)):
            kind, source = original.cell_type, original.graded
        elif original and original.is_untouched(source):
            source = original.graded
        if kind == "code" and (source.strip() or original):
            cells.append(Cell(kind, source, original, order=order, handed=[cell]))
    for place, added in enumerate(master.cells):  # since this student downloaded the notebook
        if added.came_later and place not in last and added in master.code:
            below = (n for n, c in enumerate(cells) if c.master in master.cells[place:])
            cells.insert(next(below, len(cells)), Cell("code", added.graded, added))
    return Rebuilt(cells, [])


def _lay_out(master: Master, handed: list[HandedCell], places: list[int | None]) -> Rebuilt:
    versions: list[list[Cell]] = [[] for _ in master.cells]
    extras_after: dict[int, list[Cell]] = {}
    anchor = -1
    for order, (cell, place) in enumerate(zip(handed, places, strict=True)):
        own = Cell(cell.cell_type, cell.source, None, cell.attachments, order, [cell])
        if place is not None:
            anchor = place
            versions[place].append(own)
        elif cell.source.strip():
            extras_after.setdefault(anchor, []).append(own)

    cells = extras_after.get(-1, [])
    for index, original in enumerate(master.cells):
        edits = [
            v for v in versions[index] if v.source.strip() and not original.is_untouched(v.source)
        ]
        extras = extras_after.get(index, [])
        may_edit = original.cell_type == "code" and not (
            original.is_locked or master.has_trusted_tests
        )
        if edits and (original.is_for_student or may_edit):
            cells += _students_version(original, edits, extras)
        else:
            order = versions[index][0].order if versions[index] else -1
            restored = Cell(
                original.cell_type, original.graded, original, original.attachments, order
            )
            restored.handed = versions[index][-1].handed if versions[index] else []
            additions = [
                new for edit in edits if (new := _additions(original, edit)).source.strip()
            ]
            cells += [restored, *additions, *extras]
    return Rebuilt(cells, [])


def _students_version(original: MasterCell, edits: list[Cell], extras: list[Cell]) -> list[Cell]:
    """The last copy takes the master's place. A marker gets all the copies in one box."""
    last = edits[-1]
    if original.role == Role.MANUAL:
        _merge(last, edits)
        edits = [last]
    elif of_right_type := [edit for edit in edits if edit.cell_type == original.cell_type]:
        last = of_right_type[-1]
    last.master, last.cell_type = original, original.cell_type
    return sorted([*edits, *extras], key=lambda cell: cell.order)


def _merge(cell: Cell, parts: list[Cell]) -> None:
    sources = []
    attachments: dict[str, Any] = {}
    for number, part in enumerate(parts):
        source = part.source
        for name, data in part.attachments.items():
            # Editors call every pasted picture image.png.
            own = name if attachments.get(name, data) == data else f"{number}-{name}"
            source = source.replace(f"attachment:{name}", f"attachment:{own}")
            attachments[own] = data
        sources.append(source)
    cell.source, cell.attachments = "\n\n".join(dict.fromkeys(sources)), attachments
    cell.handed = [handed for part in parts for handed in part.handed]


def _additions(original: MasterCell, edit: Cell) -> Cell:
    """What a student added to a cell that is restored, such as an import or a written answer."""
    if edit.cell_type != original.cell_type and edit.cell_type == "code":
        return edit
    known = {line for text in [original.released, *original.earlier] for line in text.split("\n")}
    added = [line for line in edit.source.split("\n") if not line or line not in known]
    if original.cell_type != "code":
        source = "\n".join(added).strip("\n")
    else:
        theirs = bound_by(original.released)
        kept = [
            part.source
            for part in edit.statements
            if (part.binds - theirs and (part.only_declares or original.role != Role.TEST))
            or part.kind == "prepares"
        ]
        source = "\n".join([*(line for line in added if line.startswith("#")), *kept])
    return Cell(edit.cell_type, source, attachments=edit.attachments, order=edit.order)


def _describe_damage(
    master: Master, handed: list[HandedCell], places: list[int | None], repairs: list[str]
) -> None:
    pairs = [(c, master.cells[p]) for c, p in zip(handed, places, strict=True) if p is not None]
    counts = Counter(original.id for _, original in pairs)
    damage = {
        "restored deleted cells": [c for c in master.cells if not (counts[c.id] or c.came_later)],
        "merged copied cells": [c for c in master.cells if counts[c.id] > 1],
        "restored edited cells": [
            original
            for cell, original in pairs
            if original.is_locked and not original.is_untouched(cell.source)
        ],
        "restored the type of cells": [o for cell, o in pairs if cell.cell_type != o.cell_type],
        "restored the metadata of cells": [
            o for cell, o in pairs if cell.grade_id not in (o.grade_id, *o.earlier_ids)
        ],
    }
    for repair, cells in damage.items():
        if names := list(dict.fromkeys(master.name_of(cell) for cell in cells if cell.grade_id)):
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            repairs.append(f"{repair}: {', '.join(names[:3])}{more}")
    order = list(dict.fromkeys(place for place in places if place is not None))
    if order != sorted(order):
        repairs.append("put the cells back in order")


def _is_unlike_release(master: Master, handed: list[HandedCell], places: list[int | None]) -> bool:
    """Whether many cells have our ids and other questions or answers, as another year's would."""

    def is_another(cell: HandedCell, original: MasterCell) -> bool:
        if original.is_untouched(cell.source):
            return False
        asked = {name for name, home in master.answers.items() if home is original}
        return bool(asked and not asked & bound_by(cell.source)) or not original.is_for_student

    pairs = [(c, master.cells[p]) for c, p in zip(handed, places, strict=True) if p is not None]
    return sum(is_another(*pair) for pair in pairs) >= max(3, len(pairs) / 3)


def _follow_renames(master: Master, rebuilt: Rebuilt) -> None:
    """Give a function from an earlier release the name that it has now."""
    written = {n for c in rebuilt.cells if c.is_students for p in c.statements for n in p.functions}
    for name, home in master.functions.items():
        if name not in written and (old := written.intersection(home.earlier_ids)):
            rebuilt.cell_for(home).source += f"\n\n\n{name} = {min(old)}"
            rebuilt.repairs.append(f"took {min(old)}, from an earlier release, for {name}")


def _settle_definitions(master: Master, rebuilt: Rebuilt) -> None:
    """Put the last real definition of each function into its answer cell."""
    students = [
        cell for cell in rebuilt.cells if cell.role in (Role.ANSWER, Role.MANUAL, Role.EXTRA)
    ]
    written = [
        (cell, part) for cell in sorted(students, key=lambda c: c.order) for part in cell.statements
    ]
    own_functions = {name for _, part in written for name in part.functions}

    def defines(part: Statement, name: str) -> bool:
        # Code that does not parse never replaced a working function in the student's own kernel.
        if name in part.functions:
            return part.kind != "broken"
        is_alias = part.kind == "alias" and part.reads <= own_functions - {name}
        return is_alias or part.kind == "import"

    winners = {}
    for name, home in master.functions.items():
        stubs = {
            part.source for text in [home.released, *home.earlier] for part in statements(text)
        }
        real = [
            (cell, part)
            for cell, part in written
            if name in part.binds and part.kind != "stub" and part.source not in stubs
        ]
        defined = [(cell, part) for cell, part in real if defines(part, name)]
        if real:
            winners[name] = (defined or real)[-1]
        if len({part.source for _, part in defined}) > 1:
            rebuilt.redefined.append(name)
            rebuilt.repairs.append(f"{name} is defined more than once: the last definition counts")

    for name, (cell, part) in winners.items():
        slot = rebuilt.cell_for(master.functions[name])
        if cell is slot:
            if [p.kind for p in slot.statements if name in p.functions][-1:] == ["stub"]:
                slot.source += f"\n\n\n{part.source}"
            continue
        rebuilt.repairs.append(f"found {name} outside its answer cell")
        holds_others = sum(c is cell for c, _ in winners.values()) > 1
        moves_whole = cell.role == Role.EXTRA and not holds_others
        arriving = cell.source if moves_whole else part.source
        if moves_whole:
            rebuilt.cells.remove(cell)
            slot.handed = slot.handed + cell.handed
        if slot.source.lstrip().startswith("%%"):  # a cell magic would swallow what follows
            slot.source = joined(slot.statements)
        is_bare_stub = slot.is_blank and len(slot.statements) <= 1
        slot.source = arriving if is_bare_stub else f"{slot.source}\n\n\n{arriving}"


def _bring_helpers_forward(master: Master, rebuilt: Rebuilt) -> None:
    """Move an extra cell up if a function needs a name that nothing above it supplies."""
    for name, home in master.functions.items():
        slot = rebuilt.cell_for(home)
        position = rebuilt.cells.index(slot)
        above = {n for c in rebuilt.cells[: position + 1] for s in c.statements for n in s.binds}
        below = [cell for cell in rebuilt.cells[position + 1 :] if cell.role == Role.EXTRA]
        supplies = [s for cell in below for s in cell.statements if s.binds - above]
        wanted = set(needed([*slot.statements, *supplies], [name])) - set(slot.statements)
        for cell in below:
            if any(part in wanted and part.only_declares for part in cell.statements):
                rebuilt.cells.remove(cell)
                rebuilt.cells.insert(rebuilt.cells.index(slot), cell)


def _adopt_stray_answers(master: Master, rebuilt: Rebuilt) -> None:
    """Move an answer, or more of one, that was written next to its cell into it, to be marked."""
    for slot in [cell for cell in rebuilt.cells if cell.role == Role.MANUAL]:
        if slot.cell_type == "code" and not slot.is_blank:
            continue
        position = rebuilt.cells.index(slot)
        first, last = position, position + 1
        while first > 0 and rebuilt.cells[first - 1].role == Role.EXTRA:
            first -= 1
        while last < len(rebuilt.cells) and rebuilt.cells[last].role == Role.EXTRA:
            last += 1
        strays = [
            c for c in rebuilt.cells[first:last] if c is not slot and c.cell_type == slot.cell_type
        ]
        if strays and slot.master:
            whole = [c for c in rebuilt.cells[first:last] if c in strays or c is slot]
            some = "" if slot.is_blank else "part of "
            _merge(slot, strays if slot.is_blank else whole)
            rebuilt.cells[:] = [cell for cell in rebuilt.cells if cell not in strays]
            rebuilt.repairs.append(
                f"found {some}{master.name_of(slot.master)} outside its answer cell"
            )
