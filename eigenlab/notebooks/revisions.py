"""What a new release keeps of the last, since students go on with the one that they downloaded."""

from collections.abc import Sequence

from .master import Master, MasterCell, text_digest


def predecessors(old: Master, new: Master) -> dict[str, MasterCell]:
    """The earlier form of each cell that has one, by the new cell's id."""
    found: dict[str, MasterCell] = {}
    # Notebooks from before format 4.5 have no ids, so their cells are numbered by position.
    for trait in (
        lambda cell: cell.grade_id,
        lambda cell: not cell.id.removeprefix("cell-").isdecimal() and (cell.id, cell.role),
        lambda cell: (cell.model, cell.role),
    ):
        taken = {cell.id for cell in found.values()}
        free = {trait(cell): cell for cell in old.cells if cell.id not in taken and trait(cell)}
        for cell in new.cells:
            if cell.id not in found and trait(cell) in free:
                found[cell.id] = free.pop(trait(cell))
    return found


def earlier_notebooks(old: Sequence[Master], new: Sequence[Master]) -> dict[str, Master]:
    """The earlier form of each notebook that has one, though its file may have been renamed."""
    names = {master.name for master in new}
    found = {master.name: master for master in old if master.name in names}
    gone = [master for master in old if master.name not in names]
    for master in (master for master in new if master.name not in found):
        alike = [m for m in gone if 2 * len(predecessors(m, master)) > len(m.cells)]
        if alike:
            found[master.name] = alike[0]
            gone.remove(alike[0])
    return found


def carry_over(old: Master, new: Master) -> None:
    before = predecessors(old, new)
    for cell in new.cells:
        earlier = before.get(cell.id)
        cell.came_later = earlier.came_later if earlier else True
        if earlier:
            cell.earlier = sorted({earlier.released, *earlier.earlier} - {cell.released})
            cell.earlier_ids = sorted(
                {earlier.grade_id, *earlier.earlier_ids} - {cell.grade_id, ""}
            )
    kept = {cell.id for cell in before.values()}
    retired = set(old.retired)
    for cell in (cell for cell in old.cells if cell.id not in kept):
        retired |= set(map(text_digest, cell.released_forms))
        # A student's code for a dropped exercise stays, since their other answers may call it.
        if cell.is_locked or (cell.is_for_student and cell.cell_type != "code"):
            retired |= {cell.grade_id, *cell.earlier_ids}
    current = {mark for cell in new.cells for mark in (cell.grade_id, *cell.earlier_ids)}
    new.retired = sorted(retired - current - new.text_digests - {""})
