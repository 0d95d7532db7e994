"""Eigenlab's entries in nbgrader's configuration."""

from pathlib import Path

from traitlets.config import Config

from ..errors import EigenlabError

_TEMPLATES = Path(__file__).resolve().parents[1] / "results" / "templates"


def plug_in(config: Config, root: Path) -> None:
    """Load the course at `root` into nbgrader's config, or end the program with the reason."""
    from ..course.folder import Course

    try:
        config.merge(Course.open(root).config)
    except EigenlabError as error:
        raise SystemExit(str(error)) from error


def add_hooks(config: Config) -> None:
    import nbgrader.server_extensions.formgrader.handlers as formgrader
    from nbgrader.converters import GenerateAssignment

    from .release import with_master_steps

    usual = GenerateAssignment.preprocessors.make_dynamic_default()
    chosen = config.GenerateAssignment.get("preprocessors", usual)
    if hasattr(chosen, "get_value"):  # the config appends to the list
        chosen = chosen.get_value(usual)
    config.GenerateAssignment.preprocessors = with_master_steps(chosen)
    config.GenerateAssignment.exporter_class = "eigenlab.hooks.release.ReleaseExporter"

    config.Autograde.exporter_class = "eigenlab.hooks.autograde.HandInExporter"
    config.Autograde.sanitize_preprocessors = ["eigenlab.hooks.autograde.GradeHandIn"]
    config.Autograde.autograde_preprocessors = []

    config.GenerateFeedback.exporter_class = "eigenlab.hooks.feedback.FeedbackExporter"
    config.GenerateFeedback.preprocessors = []
    config.GenerateFeedback.force = True  # a page from before the latest marks would mislead

    config.HTMLExporter.preprocessors = ["eigenlab.hooks.marking.PrepareForMarking"]
    config.HTMLExporter.filters = {"markdown2html": "eigenlab.hooks.marking.cell_html"}
    config.HTMLExporter.template_name = "marking"
    config.HTMLExporter.extra_template_basedirs = [str(_TEMPLATES), formgrader.template_path]

    config.ExportApp.setdefault("plugin_class", "eigenlab.hooks.export.MarksExport")
