"""Bring the gradebook's cells into line with a new release, keeping the marks given by hand."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbgrader import api
from sqlalchemy import Connection, delete, select, update
from sqlalchemy.orm import Session

from ..course import tables
from ..marks.records import given_by_hand
from ..marks.standing import CellName
from ..notebooks.master import Master, MasterCell
from ..notebooks.revisions import earlier_notebooks, predecessors

_KINDS = {"grade": api.GradeCell, "solution": api.SolutionCell, "task": api.TaskCell}
Rows = dict[tuple[str, str], api.BaseCell]  # by their kinds and new names


@dataclass
class Changes:
    notebooks: dict[str, str]  # the new name of each that stays, by its old one
    kept: dict[CellName, tuple[CellName, MasterCell, MasterCell]]  # the new name, and both forms

    @classmethod
    def between(cls, old: Sequence[Master], new: Sequence[Master]) -> "Changes":
        earlier, changes = earlier_notebooks(old, new), cls({}, {})
        for master in (master for master in new if master.name in earlier):
            was = earlier[master.name]
            changes.notebooks[was.name], before = master.name, predecessors(was, master)
            for cell in (c for c in master.cells if c.grade_id and c.id in before):
                name = master.name, cell.grade_id
                changes.kept[was.name, before[cell.id].grade_id] = name, before[cell.id], cell
        return changes

    @property
    def renamed(self) -> dict[CellName, CellName]:
        return {old: new for old, (new, _, _) in self.kept.items() if old != new}

    def keeps(self, cell: CellName, *kinds: str) -> bool:
        """Whether a cell stays, as the one of these kinds that it was."""
        _, old, new = self.kept.get(cell, (None, None, None))
        return bool(old and new and any(old.nbgrader.get(k) and new.nbgrader.get(k) for k in kinds))


def marks_to_drop(db: Connection, assignment: str, changes: Changes) -> list[list[Any]]:
    """What was given by hand and loses its cell, in rows with the columns BY_HAND."""
    rows: list[list[Any]] = given_by_hand(db, assignment)
    return [
        [student, *name, mark, extra, comment]
        for student, *name, mark, extra, comment in rows
        if (comment and not changes.keeps(tuple(name), "solution", "task"))
        or ((mark is not None or extra) and not changes.keeps(tuple(name), "grade", "task"))
    ]


def restructure(
    db: Connection, course_id: str, assignment: str, changes: Changes, new: Sequence[Master]
) -> None:
    """Write the rows that nbgrader would. It refuses to add a cell once there are hand-ins."""
    with Session(db) as session:
        if not (owner := session.scalar(select(api.Assignment).filter_by(name=assignment))):
            session.merge(api.Course(id=course_id))
            session.add(owner := api.Assignment(assignment, course_id=course_id))
        present = {changes.notebooks.get(row.name): row for row in owner.notebooks}
        for row in (row for row in owner.notebooks if row.name not in changes.notebooks):
            _remove_cells(session, row, changes)
            db.execute(delete(tables.submitted_notebooks).filter_by(notebook_id=row.id))
            db.execute(delete(tables.masters).filter_by(assignment=assignment, notebook=row.name))
            session.delete(row)
        for master in new:
            row = present.get(master.name) or api.Notebook(name=master.name, assignment=owner)
            session.add(row)
            _set_cells(session, row, _remove_cells(session, row, changes), master)
            stored = update(tables.masters).filter_by(assignment=assignment, notebook=row.name)
            db.execute(stored.values(notebook=master.name))
            row.name, row.kernelspec = (
                master.name,
                json.dumps(master.metadata.get("kernelspec", {})),
            )
        session.flush()


def _remove_cells(session: Session, notebook: api.Notebook, changes: Changes) -> Rows:
    """Return those that stay."""
    kept = {}
    for kind, model in _KINDS.items():
        for row in session.scalars(select(model).filter_by(notebook=notebook)).all():
            if changes.keeps(name := (notebook.name, row.name), kind):
                kept[kind, changes.kept[name][2].grade_id] = row
                continue
            for table in (tables.grades, tables.comments):
                session.execute(delete(table).filter_by(cell_id=row.id))
            session.delete(row)
    session.execute(delete(api.SourceCell).filter_by(notebook_id=notebook.id))  # no mark needs them
    return kept


def _set_cells(session: Session, notebook: api.Notebook, kept: Rows, master: Master) -> None:
    for cell in master.cells:
        flags, own = cell.nbgrader, {"name": cell.grade_id, "cell_type": cell.cell_type}
        for kind in filter(flags.get, _KINDS):
            session.add(row := kept.get((kind, cell.grade_id)) or _KINDS[kind](notebook=notebook))
            row.name, row.max_score, row.cell_type = cell.grade_id, cell.points, cell.cell_type
        if any(map(flags.get, (*_KINDS, "locked"))):
            text = {"source": cell.graded, "checksum": flags.get("checksum")}
            session.add(api.SourceCell(notebook=notebook, locked=cell.is_locked, **own, **text))
