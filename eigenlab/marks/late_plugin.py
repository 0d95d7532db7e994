"""nbgrader's late plugin, which takes the place of c.Lateness's rates in a course that sets it."""

import math
from dataclasses import dataclass

from nbgrader.preprocessors import AssignLatePenalties

from ..course.config import SILENT, inside
from ..course.folder import CourseFolder
from ..course.settings import Lateness
from ..errors import EigenlabError


@dataclass
class LatePlugin:
    course: CourseFolder
    assignment: str

    def penalty(self, student: str, notebook: str, score: float, seconds: float) -> float:
        """As nbgrader asks for it: for each notebook, and kept between 0 and its score."""
        try:
            with inside(self.course.root), self.course.gradebook() as gradebook:
                step = AssignLatePenalties(config=self.course.config, log=SILENT)
                step.assignment_id, step.notebook_id = self.assignment, notebook
                step.student_id, step.gradebook = student, gradebook
                step.init_plugin()
                given = step.plugin_inst.late_submission_penalty(student, score, seconds)
            if math.isnan(points := float(given or 0)):
                raise ValueError("the penalty is not a number")
        except Exception as error:
            raise EigenlabError(f"The late plugin failed for {student}: {error!r}") from error
        return max(min(points, score), 0)


def late_plugin(course: CourseFolder, assignment: str) -> LatePlugin | None:
    config, rules = course.config, course.lateness.of(assignment)
    if not (
        "plugin_class" in config.AssignLatePenalties
        or "penalty_method" in config.LateSubmissionPlugin
    ):
        return None
    for name in ("percent_per_day", "percent_per_hour", "cap_percent"):
        if getattr(rules, name) not in (0, getattr(Lateness, name)):
            raise EigenlabError(
                f"c.Lateness.{name} is set for {assignment}, and so is nbgrader's late plugin or "
                "its penalty_method. Keep one."
            )
    return LatePlugin(course, assignment)
