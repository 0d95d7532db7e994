"""Eigenlab's entries in nbgrader's configuration."""

from pathlib import Path

from traitlets.config import Config

from ..course.folder import CourseFolder
from ..errors import EigenlabError


def plug_in(config: Config, root: Path) -> None:
    """Load the course at `root` into nbgrader's config, or end the program with the reason."""
    try:
        config.merge(CourseFolder.open(root).config)
    except EigenlabError as error:
        raise SystemExit(str(error)) from error
