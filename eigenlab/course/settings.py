"""Eigenlab's sections of grader_config.py."""

import difflib
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from traitlets.config.loader import Config, PyFileConfigLoader

from ..errors import EigenlabError

CONFIG_FILE = "grader_config.py"
_BY_ASSIGNMENT = (
    "grace_minutes",
    "percent_per_day",
    "percent_per_hour",
    "cap_percent",
    "cutoff_days",
    "slip_days",
)
Section = TypeVar("Section", bound="About | Limits | Sandbox | Downloads | Lateness")


@dataclass(frozen=True)
class About:
    """The section c.Course."""

    name: str = ""
    trusted_tests: list[str] = field(default_factory=list)  # the assignments that have them
    weights: dict[str, float] = field(default_factory=dict)  # in the term's total
    encoding: str = ""  # of sheets that are not in Unicode


@dataclass(frozen=True)
class Limits:
    cell_seconds: float = 60
    notebook_seconds: float = 600
    wall_clock_factor: float = 3
    memory_mb: float = 2048
    output_mb: float = 1
    file_mb: float = 100
    disk_mb: float = 2048

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value == 0:
                raise EigenlabError(f"{CONFIG_FILE}: c.Limits.{name} must be more than 0.")


@dataclass(frozen=True)
class Sandbox:
    required: bool = True
    backend: str = "auto"


@dataclass(frozen=True)
class Downloads:
    max_mb: float = 2_000
    max_files: float = 100_000


@dataclass(frozen=True)
class Lateness:
    due: dict[str, Any] = field(default_factory=dict)
    time_zone: str = ""
    grace_minutes: float = 0
    percent_per_day: float = 10
    cap_percent: float = 100
    extensions: str = "extensions.csv"
    slip_days: float = 0
    percent_per_hour: float = 0  # in place of percent_per_day
    cutoff_days: float | None = None
    by_assignment: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.slip_days % 1:
            raise EigenlabError(f"{CONFIG_FILE}: c.Lateness.slip_days must be a whole number.")
        for assignment, rules in self.by_assignment.items():
            title = f"Lateness.by_assignment[{assignment!r}]"
            if not isinstance(rules, dict):
                raise EigenlabError(f"{CONFIG_FILE}: c.{title} must be a dict, not {rules!r}.")
            _check(title, rules, {name: getattr(Lateness, name) for name in _BY_ASSIGNMENT})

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


def read_config(root: Path) -> Config:
    path = root / CONFIG_FILE
    if not path.is_file():
        raise EigenlabError(
            f"{CONFIG_FILE} is missing from {root}. Go to the course's folder, restore the file, "
            "or start a course with `eigenlab init DIR`."
        )
    try:
        config = Config(PyFileConfigLoader(str(path)).load_config())
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{CONFIG_FILE}, line {lines[-1]}" if lines else CONFIG_FILE
        raise EigenlabError(f"{place}: {type(error).__name__}: {error}") from error
    config.CourseDirectory.setdefault("root", str(root))
    return config


def read_section(config: Config, section: type[Section]) -> Section:
    """Build a section from the config, refusing a misspelt name or a value of the wrong kind."""
    title = "Course" if section is About else section.__name__
    given = dict(config.get(title, {}))
    _check(title, given, vars(section()))
    return section(**given)


def _check(title: str, given: dict[str, Any], defaults: dict[str, Any]) -> None:
    for name, value in given.items():
        setting = f"{CONFIG_FILE}: c.{title}.{name}"
        if name not in defaults:
            (nearest,) = difflib.get_close_matches(str(name), list(defaults), n=1, cutoff=0)
            raise EigenlabError(f"{setting} is not a setting. Did you mean {nearest}?")
        default = defaults[name]
        if type(default) is int or (default is None and value is not None):
            if type(value) not in (int, float) or not 0 <= value < 1e12:
                raise EigenlabError(f"{setting} must be a number from 0 up, not {value!r}.")
        elif not isinstance(value, type(default)):
            raise EigenlabError(f"{setting} must be a {type(default).__name__}, not {value!r}.")
