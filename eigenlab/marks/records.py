"""Find, hand over or delete the gradebook's rows on one student, in nbgrader's tables and ours."""

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, true, update

from ..course import tables
from .export import Cell
from .standings import cell_query

Rows = list[tuple[Table, ColumnElement[bool]]]
BY_HAND = ["student", "notebook", "cell", "mark", "extra_credit", "comment"]
ON_STUDENTS = [table for table in tables.schema.tables.values() if "student" in table.c]


def rows_on(db: Connection, student: str, assignment: str | None = None) -> Rows:
    """All on the student, or on their work for one assignment, in an order fit for deleting."""
    submissions, handed = tables.submissions, tables.submitted_notebooks
    theirs = submissions.c.student_id == student
    if assignment:
        named = select(tables.assignments.c.id).filter_by(name=assignment)
        theirs &= submissions.c.assignment_id.in_(named)
    in_theirs = handed.c.assignment_id.in_(select(submissions.c.id).where(theirs))
    notebooks = select(handed.c.id).where(in_theirs)
    rows: Rows = [(t, t.c.notebook_id.in_(notebooks)) for t in (tables.grades, tables.comments)]
    rows += [(handed, in_theirs), (submissions, theirs)]
    for table in ON_STUDENTS:
        if not assignment:
            rows.append((table, table.c.student == student))
        elif "assignment" in table.c and table is not tables.lms_records:  # not about the work
            rows.append((table, (table.c.student == student) & (table.c.assignment == assignment)))
    return rows if assignment else [*rows, (tables.students, tables.students.c.id == student)]


def delete_rows(db: Connection, rows: Rows) -> None:
    for table, condition in rows:
        db.execute(delete(table).where(condition))


def hand_over(db: Connection, assignment: str, old: str, new: str) -> None:
    """Give `new` the marks and comments of `old`. They must have none."""
    if not db.scalar(select(tables.students.c.id).filter_by(id=new)):
        db.execute(insert(tables.students).values(id=new))
    for table, condition in rows_on(db, old, assignment):
        for column in {"student", "student_id"}.intersection(table.c.keys()):
            db.execute(update(table).where(condition).values({column: new}))


def given_by_hand(db: Connection, assignment: str, student: str = "") -> list[list[Cell]]:
    """Rows with the columns BY_HAND, for one student or for all."""
    grade, comment = tables.grades.c, tables.comments.c
    theirs = tables.submissions.c.student_id == student if student else true()
    marks = cell_query(tables.grades, assignment, grade.manual_score, grade.extra_credit)
    texts = cell_query(tables.comments, assignment, comment.manual_comment)
    rows = {r[:3]: [*r, None] for r in db.execute(marks.where(theirs)) if r[3] is not None or r[4]}
    for row in db.execute(texts.where(theirs, comment.manual_comment != "")):
        rows.setdefault(row[:3], [*row[:3], None, None, None])[-1] = row[3]
    return [rows[name] for name in sorted(rows)]
