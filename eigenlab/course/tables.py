"""The gradebook: Eigenlab's own tables, which share its transactions, and a view of nbgrader's.

Any module may add a table to `schema`, named eigenlab_*. A column that holds a student's id is
called `student`. A change of format has its step in upgrade.py.
"""

import uuid
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    Integer,
    MetaData,
    String,
    Table,
)

schema = MetaData()

formats = Table("eigenlab_format", schema, Column("version", Integer, primary_key=True))

masters = Table(
    "eigenlab_master",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("notebook", String(128), primary_key=True),
    Column("source_digest", String(64), nullable=False),
    Column("master", JSON, nullable=False),
)

releases = Table(
    "eigenlab_release",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("files_digest", String(64), nullable=False),
)

results = Table(
    "eigenlab_result",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("result", JSON, nullable=False),
)

# What the LMS calls each student, such as "canvas:1001" or "login:jdoe".
identities = Table(
    "eigenlab_identity",
    schema,
    Column("key", String(300), primary_key=True),
    Column("student", String(128), nullable=False),
)

# How a mark was reached. It holds for as long as `points` is the gradebook's manual score.
decisions = Table(
    "eigenlab_working",
    schema,
    *(
        Column(name, String(128), primary_key=True)
        for name in ("assignment", "notebook", "cell", "student")
    ),
    Column("ticks", JSON, nullable=False),
    Column("adjustment", Float),
    Column("points", Float),
    Column("is_full", Boolean),  # then the ticks and the adjustment follow the rubric
    Column("marker", String(128), nullable=False),
    Column("time", String(32), nullable=False),
)

# A marker's question about an answer, and the replies. Students never see it.
threads = Table(
    "eigenlab_thread",
    schema,
    *(Column(column.name, column.type, primary_key=True) for column in decisions.primary_key),
    Column("messages", JSON, nullable=False),  # each with its marker, time and text
    Column("waits_for", String(128), nullable=False),  # a marker's name; empty once settled
)
INSTRUCTOR = "Instructor"


def _nbgraders(name: str, text: str, **typed: Any) -> Table:
    """Importing nbgrader takes over a second, so its tables are described again here."""
    key = Column("id", String, primary_key=True, default=lambda: uuid.uuid4().hex)
    columns = dict.fromkeys(text.split(), String) | typed
    return Table(name, MetaData(), key, *(Column(n, kind) for n, kind in columns.items()))


students = _nbgraders("student", "first_name last_name email")
assignments = _nbgraders("assignment", "name")
notebooks = _nbgraders("notebook", "name assignment_id")
cells = _nbgraders("base_cell", "name notebook_id type")
submissions = _nbgraders("submitted_assignment", "assignment_id student_id", timestamp=DateTime)
submitted_notebooks = _nbgraders("submitted_notebook", "assignment_id notebook_id", flagged=Boolean)
comments = _nbgraders("comment", "notebook_id cell_id auto_comment manual_comment")
grades = _nbgraders(
    "grade",
    "notebook_id cell_id",
    auto_score=Float,
    manual_score=Float,
    extra_credit=Float,
    needs_manual_grade=Boolean,
)
