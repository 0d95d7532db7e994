"""Eigenlab's sections of grader_config.py."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from traitlets.config.loader import Config

from ..errors import EigenlabError

CONFIG_FILE, NBGRADERS_FILE = "grader_config.py", "nbgrader_config.py"
_BY_ASSIGNMENT = (
    "grace_minutes",
    "percent_per_day",
    "percent_per_hour",
    "cap_percent",
    "cutoff_days",
    "slip_days",
)
Section = TypeVar("Section")
Amount = Annotated[float, msgspec.Meta(ge=0, lt=1e12)]
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e12)]


@dataclass(frozen=True)
class About:
    """The section c.Course."""

    name: str = ""
    trusted_tests: list[str] = field(default_factory=list)  # the assignments that have them
    weights: dict[str, Amount] = field(default_factory=dict)  # in the term's total
    encoding: str = ""  # of sheets that are not in Unicode
    not_secret: list[str] = field(default_factory=list)  # places that `release` does not search


@dataclass(frozen=True)
class Limits:
    cell_seconds: Positive = 60
    notebook_seconds: Positive = 600
    wall_clock_factor: Positive = 3
    memory_mb: Positive = 2048
    output_mb: Positive = 1
    file_mb: Positive = 100
    disk_mb: Positive = 2048


@dataclass(frozen=True)
class Sandbox:
    required: bool = True
    backend: str = "auto"
    readable: list[str] = field(default_factory=list)  # folders of data that notebooks share


@dataclass(frozen=True)
class Downloads:
    max_mb: Amount = 2_000
    max_files: Amount = 100_000


@dataclass(frozen=True)
class Lms:
    assignments: dict[str, str | int] = field(default_factory=dict)  # its name or number for each


@dataclass(frozen=True)
class Lateness:
    due: dict[str, Any] = field(default_factory=dict)
    time_zone: str = ""
    grace_minutes: Amount = 0
    percent_per_day: Amount = 10
    cap_percent: Amount = 100
    extensions: str = "extensions.csv"
    slip_days: Annotated[Amount, msgspec.Meta(multiple_of=1)] = 0
    percent_per_hour: Amount = 0  # in place of percent_per_day
    cutoff_days: Amount | None = None
    by_assignment: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for assignment, rules in self.by_assignment.items():
            title = f"c.Lateness.by_assignment[{assignment!r}]"
            if unknown := rules.keys() - _BY_ASSIGNMENT:
                raise EigenlabError(
                    f"{title} may set {', '.join(_BY_ASSIGNMENT)}, and not {min(unknown)}."
                )
            _checked(title, rules, Lateness)

    def of(self, assignment: str) -> "Lateness":
        """The rules for one assignment. Its slip_days are the most that it may take."""
        rules = self.by_assignment.get(assignment, {})
        by_the_day: dict[str, Any] = {"percent_per_hour": 0} if "percent_per_day" in rules else {}
        return replace(self, **by_the_day | rules)

    @property
    def zone(self) -> ZoneInfo | None:
        try:
            return ZoneInfo(self.time_zone) if self.time_zone else None
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise EigenlabError(
                f"{CONFIG_FILE}: c.Lateness.time_zone is {self.time_zone!r}, which is not a time "
                "zone. Use a name such as 'Europe/Berlin'."
            ) from error


SECTIONS: dict[str, Any] = {
    "Course": About,
    "Limits": Limits,
    "Sandbox": Sandbox,
    "Downloads": Downloads,
    "Lms": Lms,
    "Lateness": Lateness,
}


def execute_options(config: Config) -> dict[str, Any]:
    """Those of nbgrader's Execute, which also reads the sections of its base classes."""
    titles = ("NotebookClient", "ExecutePreprocessor", "Execute")
    return {name: value for title in titles for name, value in config.get(title, {}).items()}


def read_limits(config: Config) -> Limits:
    """nbgrader's timeout for a cell stands for `cell_seconds`."""
    limits, given = read_section(config, Limits), config.get("Limits", {})
    if "timeout" not in (options := execute_options(config)):
        return limits
    seconds = limits.notebook_seconds if options["timeout"] in (None, -1) else options["timeout"]
    if given.get("cell_seconds", seconds) != seconds:
        raise EigenlabError(
            f"c.Execute.timeout is {options['timeout']}, and c.Limits.cell_seconds is "
            f"{limits.cell_seconds:g}. Keep one."
        )
    seconds = _checked("c.Limits", {"cell_seconds": seconds}, Limits).cell_seconds
    whole = given.get("notebook_seconds", max(limits.notebook_seconds, 2 * seconds))
    return replace(limits, cell_seconds=seconds, notebook_seconds=whole)


def read_section(config: Config, section: type[Section]) -> Section:
    title = next(title for title, kind in SECTIONS.items() if kind is section)
    return _checked(f"c.{title}", dict(config.get(title, {})), section)


def _checked(title: str, given: dict[str, Any], kind: type[Section]) -> Section:
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        name = re.findall(r"\$\.(\w+)", place)[0]
        raise EigenlabError(f"{title}.{name} cannot be {given[name]!r}. {problem}.") from error
