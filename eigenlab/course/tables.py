"""The gradebook: Eigenlab's own tables, which share its transactions, and nbgrader's.

Any module may add a table to `schema`, named eigenlab_*. A column that holds a student's id is
called `student`. A change of format has its step in upgrade.py.
"""

from typing import Any

from nbgrader import api
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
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


def _marking(name: str, keys: str, *columns: Column[Any]) -> Table:
    primary = (Column(key, String(128), primary_key=True) for key in keys.split())
    return Table(f"eigenlab_{name}", schema, *primary, *columns)


_ANSWER = "assignment notebook cell student"
INSTRUCTOR = "Instructor"

markers = _marking("marker", "assignment name", Column("token", String(64), nullable=False))

rubrics = _marking(
    "rubric",
    "assignment notebook cell",
    Column("rubric", JSON, nullable=False),
    Column("filed", JSON),  # what its file held when last seen, which tells who changed what
)

# How a mark was reached. It holds for as long as `points` is the gradebook's manual score.
decisions = _marking(
    "working",
    _ANSWER,
    Column("ticks", JSON, nullable=False),
    Column("adjustment", Float),
    Column("points", Float),
    Column("is_full", Boolean),  # then the ticks and the adjustment follow the rubric
    Column("marker", String(128), nullable=False),
    Column("time", String(32), nullable=False),
)

# The answer that a mark or a comment was about.
marked_answers = _marking(
    "marked_answer",
    _ANSWER,
    Column("text", Text, nullable=False),
    Column("digest", String(64), nullable=False),
    Column("files", String(64)),  # a digest of those handed in beside it
    Column("comment", Text, nullable=False),
)

# A marker's question about an answer, and the replies. Students never see it.
threads = _marking(
    "thread",
    _ANSWER,
    Column("messages", JSON, nullable=False),  # each with its marker, time and text
    Column("waits_for", String(128), nullable=False),  # a marker's name; empty once settled
)

marking_log = Table(
    "eigenlab_marking_log",
    schema,
    Column("id", Integer, primary_key=True),
    *(Column(name, String(128)) for name in _ANSWER.split()),
    Column("marker", String(128), nullable=False),
    Column("time", String(32), nullable=False),
    Column("what", Text, nullable=False),
    Column("before", JSON),
    Column("after", JSON),
    Column("step", String(32)),  # shared by the changes that are undone together
    Column("can_undo", Boolean, nullable=False, default=False),
    Index("eigenlab_log_by_answer", "student", "cell"),
    Index("eigenlab_log_by_step", "step"),
)

lms_records = Table(
    "eigenlab_lms_fact",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("group_name", String(300), nullable=False),
    Column("is_draft", Boolean, nullable=False),
    *(Column(name, String(40)) for name in ("extension", "class_due", "group_due", "own_due")),
    Column("is_excused", Boolean),
)

# The mark that `publish` left in the LMS; while it sends, the one before too.
published = Table(
    "eigenlab_published",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("place", Text, nullable=False),  # the LMS's course, assignment and attempt
    Column("marks", JSON, nullable=False),
)

# The last change of files that was committed: see journal.py.
changes = Table("eigenlab_change", schema, Column("token", String(32), primary_key=True))

students: Table = api.Student.__table__
assignments: Table = api.Assignment.__table__
notebooks: Table = api.Notebook.__table__
cells: Table = api.BaseCell.__table__
submissions: Table = api.SubmittedAssignment.__table__
submitted_notebooks: Table = api.SubmittedNotebook.__table__
comments: Table = api.Comment.__table__
grades: Table = api.Grade.__table__
