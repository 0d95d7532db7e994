"""Write the report on a class."""

from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import Released
from ..marks.standings import read_standings
from ..reports.class_report import write_report


def report(course: CourseFolder, assignment: str, output: Path | None = None) -> Path:
    standings = read_standings(Released.load(course, assignment))
    output = output or course.root / "reports" / f"{assignment}.html"
    course.refuse_as_output(output)
    write_report(standings, output)
    return output
