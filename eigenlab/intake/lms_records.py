"""What a system's sheet or download said about a student's hand-in, beyond the files."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from ..course.tables import lms_records


@dataclass
class LmsRecord:
    """Times are in ISO form, and have a zone only if they came with one."""

    group_name: str = ""
    extension: str | None = None
    is_draft: bool = False
    class_due: str | None = None  # a sheet's is kept until it has been compared with the course's
    group_due: str | None = None  # which the group had through a member who has been forgotten
    own_due: str | None = None  # as a connected LMS has it, with any override or extension
    is_excused: bool | None = False

    @property
    def is_fetched(self) -> bool:
        """Whether `class_due` is a connected LMS's, and so is the due date and no mere check."""
        return bool(self.class_due and datetime.fromisoformat(self.class_due).tzinfo)


def load_records(db: Connection, assignment: str) -> dict[str, LmsRecord]:
    columns = [lms_records.c[name] for name in ("student", *asdict(LmsRecord()))]
    rows = db.execute(select(*columns).filter_by(assignment=assignment))
    return {student: LmsRecord(*values) for student, *values in rows}


def save_records(db: Connection, assignment: str, records: dict[str, LmsRecord]) -> None:
    db.execute(delete(lms_records).filter_by(assignment=assignment))
    if rows := [asdict(own) | {"student": s} for s, own in records.items() if own != LmsRecord()]:
        db.execute(insert(lms_records).values(assignment=assignment), rows)
