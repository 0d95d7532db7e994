"""PCA and NMF assignments, and a grader for them that extends nbgrader."""

from importlib.metadata import version

__version__ = version("eigenlab")
