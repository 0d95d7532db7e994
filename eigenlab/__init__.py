"""PCA and NMF assignments, and a grader that extends nbgrader. docs/api.md lists what is public."""

from .commands import Course
from .errors import EigenlabError, GraderFault
from .version import __version__

__all__ = ["Course", "EigenlabError", "GraderFault", "__version__"]
