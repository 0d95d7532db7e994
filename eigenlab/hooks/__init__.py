"""Eigenlab's entries in nbgrader's configuration."""

from importlib.util import find_spec
from pathlib import Path

from traitlets.config import Config

from ..course.config import is_loading, settings_files
from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError


def plug_in(config: Config, root: Path) -> None:
    """Load the course at `root` into nbgrader's config, or end the program with the reason."""
    if is_loading.get():
        return
    try:
        course = CourseFolder(root)
    except EigenlabError as error:
        raise SystemExit(str(error)) from error
    config.merge(settings_files(root := root.resolve()).get(root / CONFIG_FILE, Config()))
    config.CourseDirectory.root = course.directory.root
    config.CourseDirectory.db_url = course.directory.db_url
    _add_hooks(config)
    config.MarksExport.own_plugin = course.config.ExportApp.get("plugin_class")


def _add_hooks(config: Config) -> None:
    """Name Eigenlab's classes in nbgrader's configuration. Only nbgrader imports them."""
    config.GenerateAssignment.exporter_class = f"{__name__}.release.ReleaseExporter"
    config.Autograde.exporter_class = f"{__name__}.autograde.HandInExporter"
    config.GenerateFeedback.exporter_class = f"{__name__}.feedback.FeedbackExporter"
    config.GenerateFeedback.preprocessors = []
    config.ExchangeFactory.setdefault("release_feedback", f"{__name__}.feedback.ReleaseFeedback")
    config.ExportApp.plugin_class = f"{__name__}.export.MarksExport"

    nbgrader = find_spec("nbgrader")
    assert nbgrader and nbgrader.origin
    config.HTMLExporter.preprocessors = [f"{__name__}.marking.PrepareForMarking"]
    config.HTMLExporter.filters = {"markdown2html": f"{__name__}.marking.cell_html"}
    config.HTMLExporter.template_name = "marking"
    config.HTMLExporter.extra_template_basedirs = [
        str(Path(__file__).resolve().parents[1] / "reports/templates"),
        str(Path(nbgrader.origin).parent / "server_extensions/formgrader/templates"),
    ]
