"""What a system's sheet or download said about a student's hand-in, beyond the files."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Boolean, Column, Connection, String, Table, delete, insert, select

from ..course.tables import schema

_table = Table(
    "eigenlab_lms_fact",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("group_name", String(300), nullable=False),
    Column("extension", String(40)),
    Column("is_draft", Boolean, nullable=False),
)


@dataclass
class Facts:
    group: str = ""
    extension: datetime | None = None
    is_draft: bool = False


def load_facts(db: Connection, assignment: str) -> dict[str, Facts]:
    return {
        row.student: Facts(
            row.group_name, row.extension and datetime.fromisoformat(row.extension), row.is_draft
        )
        for row in db.execute(select(_table).filter_by(assignment=assignment))
    }


def save_facts(db: Connection, assignment: str, facts: dict[str, Facts]) -> None:
    db.execute(delete(_table).filter_by(assignment=assignment))
    rows = [
        {
            "student": student,
            "group_name": own.group,
            "extension": own.extension and own.extension.isoformat(),
            "is_draft": own.is_draft,
        }
        for student, own in facts.items()
        if own != Facts()
    ]
    if rows:
        db.execute(insert(_table).values(assignment=assignment), rows)
