"""A pytest plugin for running released notebooks: an exercise that is not attempted may fail."""

import re

import pytest

_UNATTEMPTED = re.compile(r"(NotAttempted|NotImplementedError)\b.*\s*\Z")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    traceback = getattr(call.excinfo and call.excinfo.value, "inner_traceback", None) or ""
    last_line = re.sub(r"\x1b\[[0-9;]*m", "", traceback).strip().rpartition("\n")[2]
    if report.failed and _UNATTEMPTED.match(last_line):
        report.outcome, report.wasxfail = "skipped", "not attempted"
    return report
