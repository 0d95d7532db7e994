"""`nbgrader generate_assignment` and Formgrader's button, which run `Course.release`."""

import tempfile
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter

from ..authoring.staging import handout, stage
from ..commands.release import release
from .converters import refusing_in_one_line


class ReleaseExporter(NotebookExporter):
    """nbgrader makes this before it removes the old release. It releases in nbgrader's place."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        converter: Any = self.parent
        with refusing_in_one_line(converter) as folder:
            sources = {folder.path("source", name): name for name in folder.assignments()}
            for path in [path for path in converter.assignments if Path(path) in sources]:
                name = sources[Path(path)]
                del converter.assignments[path]
                if (target := folder.path("release", name)).exists() and not converter.force:
                    converter.log.info("Skipping existing assignment: %s", target)
                elif converter.no_database:  # a preview, against which nothing is graded
                    with tempfile.TemporaryDirectory() as staged:
                        handout(folder, stage(folder, name, Path(staged))).write(target)
                else:
                    made = release(folder, name)
                    converter.log.info("Released %s: give students %s.", name, made.archive)
                    for warning in made.warnings:
                        converter.log.warning("%s", warning)
