"""Where one student stands: a status, marks, and anything that needs a person."""

from dataclasses import dataclass, field
from enum import StrEnum

from ..notebooks.master import Exercise
from .lateness import Late
from .store import Result


class Status(StrEnum):
    GRADED = "graded"
    NEEDS_MARKING = "needs-marking"
    UNREADABLE = "unreadable"
    FAILED = "failed"
    STALE = "stale"
    MISSING = "missing"
    EXCUSED = "excused"


CellName = tuple[str, str]  # the notebook and the grade_id


@dataclass(slots=True)
class Mark:
    points: float
    is_open: bool
    given: float | None  # by hand
    automatic: float | None = None
    extra_credit: float = 0

    @property
    def by_hand(self) -> bool:
        return self.given is not None


@dataclass
class Standing:
    student: str
    name: str
    status: Status
    result: Result = field(default_factory=Result)
    marks: dict[CellName, Mark] = field(default_factory=dict)
    late: Late = field(default_factory=Late)
    full_penalty: float = 0  # `late.percent` of the assignment's points
    attention: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # sentences for the student
    adjustment: float = 0
    work_of: str = ""  # whose hand-in was graded: in a group, another member's
    group: str = ""

    def __post_init__(self) -> None:
        self.work_of = self.work_of or self.student

    @property
    def has_score(self) -> bool:
        return self.status in (Status.GRADED, Status.NEEDS_MARKING)

    @property
    def earned(self) -> float:
        return sum(mark.points for mark in self.marks.values())

    @property
    def penalty(self) -> float:
        """Lateness takes no more than was earned."""
        return min(max(self.earned, 0), self.full_penalty)

    @property
    def floor(self) -> float:
        """What is given back, since no adjustment takes anyone below 0. A marker may."""
        return max(min(self.earned, 0) - (self.earned - self.penalty + self.adjustment), 0)

    @property
    def score(self) -> float | None:
        total = self.earned - self.penalty + self.adjustment + self.floor
        return round(total, 6) + 0.0 if self.has_score else None

    def marks_for(self, exercise: Exercise) -> list[Mark]:
        if not self.marks:  # a mark was given for no hand-in
            return [Mark(0, False, None) for _ in exercise.cells]
        return [self.marks[exercise.notebook, cell.grade_id] for cell in exercise.cells]

    def points_for(self, exercise: Exercise) -> float | None:
        """None if the student has no score, or this exercise still waits for its first mark."""
        if not self.has_score or any(m.is_open and not m.by_hand for m in self.marks_for(exercise)):
            return None
        return sum(mark.points for mark in self.marks_for(exercise))
