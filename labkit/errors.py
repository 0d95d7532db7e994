"""Errors that a student should read as a sentence."""


class PlainError(Exception):
    """Jupyter shows this as its message alone, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class NotAttempted(PlainError, NotImplementedError):
    """A cell cannot run until an exercise above it is written."""


class CheckFailed(PlainError, AssertionError):
    """nbgrader's Validate counts a test as failed only if it raises."""


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
