"""Eigenlab's entries in nbgrader's configuration."""

from importlib.util import find_spec
from pathlib import Path

from traitlets.config import Config

from ..course.folder import CourseFolder
from ..errors import EigenlabError


def plug_in(config: Config, root: Path) -> None:
    """Load the course at `root` into nbgrader's config, or end the program with the reason."""
    try:
        config.merge(CourseFolder(root).config)
    except EigenlabError as error:
        raise SystemExit(str(error)) from error
    _add_hooks(config)


def _add_hooks(config: Config) -> None:
    """Name Eigenlab's classes in nbgrader's configuration. Only nbgrader imports them."""
    config.GenerateAssignment.exporter_class = f"{__name__}.release.ReleaseExporter"
    config.Autograde.exporter_class = f"{__name__}.autograde.HandInExporter"
    config.GenerateFeedback.exporter_class = f"{__name__}.feedback.FeedbackExporter"
    config.GenerateFeedback.preprocessors = []
    config.ExchangeFactory.setdefault("release_feedback", f"{__name__}.feedback.ReleaseFeedback")
    config.ExportApp.setdefault("plugin_class", f"{__name__}.export.MarksExport")

    nbgrader = find_spec("nbgrader")
    assert nbgrader and nbgrader.origin
    config.HTMLExporter.preprocessors = [f"{__name__}.marking.PrepareForMarking"]
    config.HTMLExporter.filters = {"markdown2html": f"{__name__}.marking.cell_html"}
    config.HTMLExporter.template_name = "marking"
    config.HTMLExporter.extra_template_basedirs = [
        str(Path(__file__).resolve().parents[1] / "reports/templates"),
        str(Path(nbgrader.origin).parent / "server_extensions/formgrader/templates"),
    ]
