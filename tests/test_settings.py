"""One configuration: each of nbgrader's settings applies or is refused, wherever it is set."""

import pickle
from datetime import datetime

import pytest
from nbgrader.apps import ExportApp, NbGraderApp
from traitlets.config import Config

from eigenlab.course.folder import CourseFolder
from eigenlab.course.options import problems_in
from eigenlab.course.released import bundle_of
from eigenlab.errors import EigenlabError

from .support import eigenlab


def theirs(room, *lines):
    with (room.root / "nbgrader_config.py").open("a") as file:
        file.write("\nc = get_config()\n" + "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("c.Latenes.due = {}", "c.Latenes.due is not a setting. Did you mean Lateness?"),
        ("c.lateness.due = {}", "c.lateness is not a setting. Did you mean Lateness?"),
        (
            "c.ClearSolutions.begin_solution_delimiter = 'GO'",
            "Did you mean begin_solution_delimeter",
        ),
        ("c.IgnorePattern.pattern = 'x'", "c.IgnorePattern.pattern cannot apply"),
        ("c.ExecutePreprocessor.startup_timeout = 1", "c.Limits and c.Sandbox say"),
        ("c.Autograde.create_student = False", "collect --roster"),
        ("c.Autograde.sanitize_preprocessors.append('os.path')", "sanitize_preprocessors cannot"),
        ("c.BaseConverter.post_convert_hook = print", "post_convert_hook cannot apply"),
        ("c.Autograde.Execute.timeout = 5", "a section inside another"),
        ("c.AssignLatePenalties.plugin_class = 'gone.Late'", "cannot be imported"),
        ("c.Execute.timeout = 5", "c.Execute.timeout is 5, and c.Limits.cell_seconds is 60"),
        ("c.CourseDirectory.course_id = 'other'", "give c.CourseDirectory.course_id different"),
        ("c.CourseDirectory.ignore = 3", "'ignore' trait"),
        ("c.CourseDirectory.root = 'nowhere'", "no such folder"),
        ("1 / 0", "nbgrader_config.py, line 14: ZeroDivisionError"),
    ],
)
def test_a_setting_that_would_be_passed_over_is_refused_by_name(small, setting, cause):
    theirs(small, setting)
    assert cause in small.refuses("status")


def test_every_option_of_a_step_that_we_replace_is_refused_or_known_to_apply():
    replaced = "Execute IgnorePattern LimitOutput OverwriteCells GetGrades SaveAutoGrades"
    replaced += " AssignLatePenalties BaseConverter Autograde GenerateAssignment GenerateFeedback"
    options = {
        (kind.__name__, name)
        for kind in NbGraderApp().all_configurable_classes()
        for name in kind.class_trait_names(config=True)
        if kind.__name__ in replaced.split()
    }
    assert {o for o in options if not any(problems_in(Config({o[0]: {o[1]: 7351}})))} == {
        ("Execute", "timeout"),
        ("Execute", "kernel_name"),
        ("OverwriteCells", "add_missing_cells"),
        ("AssignLatePenalties", "plugin_class"),
        ("Autograde", "exclude_overwriting"),
        ("GenerateAssignment", "preprocessors"),
    }


def test_settings_come_from_all_of_nbgraders_places(small, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    (small.root / "grader_config.py").write_text("c.Limits.memory_mb = 99")
    (tmp_path / "jupyter_config.py").write_text("c.ServerApp.port = 1\nc.Exchange.timezone = 'CET'")
    (tmp_path / "nbgrader_config.json").write_text(
        '{"ExecutePreprocessor": {"timeout": 900, "kernel_name": "ir"}}'
    )
    (tmp_path / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.root = {str(small.root)!r}\nc.CourseDirectory.course_id = 'far'"
    )
    theirs(small, "c.Exchange.course_id = 'near'", "c.Execute.interrupt_on_timeout = True")
    theirs(small, "str(c.CourseDirectory.root)")
    course = CourseFolder(tmp_path)
    assert (course.root, course.directory.course_id) == (small.root, "near")
    assert (course.limits.cell_seconds, course.limits.memory_mb) == (900, 99)
    assert bundle_of(course, "hw", [], tmp_path).kernel_name == "ir"
    assert course.config.Exchange.timezone == "CET"
    assert pickle.loads(pickle.dumps(course.limits)) == course.limits
    (tmp_path / "nbgrader_config.py").write_text("c.Exchange.rot = '/'")
    with pytest.raises(EigenlabError, match=f"{tmp_path}/nbgrader_config.py: c.Exchange.rot is"):
        CourseFolder(small.root)


@pytest.fixture
def late(quick):
    """Zoe earns 6, 25 hours after the due date that Formgrader has."""
    quick.configure("c.Lateness.time_zone = 'Europe/Berlin'")
    quick.hand_in("zoe"), quick.hand_in("zoe", b"2026-10-06 16:00:00.0 UTC", "timestamp.txt")
    quick.grade()
    with quick.gradebook() as gradebook:
        gradebook.update_or_create_assignment("hw", duedate=datetime(2026, 10, 5, 15))
    return quick


def score(room):
    return room.standings()["zoe"].score


def test_a_due_date_or_extension_is_one_fact_wherever_it_is_set(late):
    assert score(late) == 4
    assert "Formgrader shows zoe before late" in late.ok("export", "--output", "marks.csv")
    late.configure("c.Lateness.due = {'hw': '2026-10-05 15:00'}")
    assert "15:00 CEST in grader_config.py, but 2026-10-05 17:00 CEST in" in late.refuses("status")
    late.configure("c.Lateness.due = {'hw': '2026-10-05 17:00'}")
    with late.gradebook() as gradebook:
        gradebook.grant_extension("hw", "zoe", days=1)
    assert score(late) == 5
    (late.root / "extensions.csv").write_text("student,assignment,days\nzoe,hw,1")
    assert score(late) == 5
    (late.root / "extensions.csv").write_text("student,assignment,days\nzoe,hw,2")
    assert "2026-10-07 17:00 CEST in extensions.csv" in late.refuses("status")


def test_the_exchange_is_not_left_to_miss_a_due_date(quick):
    quick.configure("c.Lateness.due = {'hw': '2026-10-05'}")
    theirs(quick, "c.ExchangeCollect.before_duedate = True")
    assert "Set that of hw in Formgrader too" in quick.refuses("status")


def test_a_gradebooks_due_date_needs_a_zone_only_for_times_that_name_none(late):
    late.configure("c.Lateness.time_zone = ''")
    assert score(late) == 4
    late.hand_in("zoe", b"2026-10-06 16:00", "timestamp.txt")
    assert "zoe's hand-in names none" in late.refuses("status")


def test_a_courses_late_and_export_plugins_are_honoured(late, monkeypatch):
    theirs(late, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    assert score(late) == 0
    (late.root / "sample_plugins.py").write_text(
        "from nbgrader.plugins import BasePlugin, ExportPlugin\nfrom traitlets import Float\n"
        "class Hourly(BasePlugin):\n    rate = Float(1).tag(config=True)\n"
        "    def late_submission_penalty(self, student, score, seconds):\n"
        "        return self.rate * seconds / 3600\n"
        "class Total(ExportPlugin):\n    def export(self, book):\n"
        "        own = book.find_submission('hw', 'zoe')\n"
        "        open('total', 'w').write(str(own.score - own.late_submission_penalty))\n"
    )
    late.configure("c.AssignLatePenalties.plugin_class = 'sample_plugins.Hourly'")
    late.configure("c.Hourly.rate = 0.1", "c.ExportApp.plugin_class = 'sample_plugins.Total'")
    assert score(late) == 3.5
    monkeypatch.chdir(late.root)
    app = ExportApp(config=late.nbgrader_config())
    with late.gradebook() as gradebook:
        app.plugin_class(parent=app).export(gradebook)
    assert (late.root / "total").read_text() == "3.5"
    late.configure("c.Lateness.slip_days = 1")
    assert score(late) == 5.9
    late.configure("c.Lateness.percent_per_day = 5")
    assert "Keep one" in late.refuses("status")


@pytest.mark.parametrize(("sheet", "column"), [("extensions", "days"), ("adjustments", "points")])
def test_no_marks_go_out_while_a_row_fits_no_one(late, sheet, column):
    (late.root / f"{sheet}.csv").write_text(f"student,assignment,{column}\nzeo,hw,2")
    assert "no student is called 'zeo'" in late.ok("status")
    for command in ("export hw --output m.csv", "export --all --output m.csv", "feedback hw"):
        status, output = eigenlab(late.root, *command.split())
        assert status == 1 and f"{sheet}.csv, line 2: no student is called 'zeo'" in output
    assert not (late.root / "m.csv").exists()
