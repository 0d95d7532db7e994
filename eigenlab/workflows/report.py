"""Write the report on a class."""

from pathlib import Path

from ..course.folder import Course
from ..course.released import Released
from ..results.report import write_report
from ..results.standings import read_standings


def report(course: Course, assignment: str, output: Path | None = None) -> Path:
    standings = read_standings(Released.load(course, assignment))
    output = output or course.root / "reports" / f"{assignment}.html"
    course.refuse_as_output(output)
    write_report(standings, output)
    return output
