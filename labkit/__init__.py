"""The students' kit: data, self-checks and plots.

Instructors edit the copy at the top of the course. Each release replaces the others with it.
"""

from ._causes.relations import relate
from ._plain import numbers
from .checks import check, needs, runs_your_function, summary
from .datasets import DataError, load_mnist, nmf_problem
from .diagnosis import diagnose, diagnose_in
from .errors import NotAttempted
from .testing import (
    after_call,
    assert_close,
    assert_close_up_to_sign,
    assert_computed,
    assert_keeps_arguments,
    assert_same,
    call,
    sketch,
)

__all__ = [
    "DataError",
    "NotAttempted",
    "after_call",
    "assert_close",
    "assert_close_up_to_sign",
    "assert_computed",
    "assert_keeps_arguments",
    "assert_same",
    "call",
    "check",
    "diagnose",
    "diagnose_in",
    "load_mnist",
    "needs",
    "nmf_problem",
    "numbers",
    "relate",
    "runs_your_function",
    "sketch",
    "summary",
]
