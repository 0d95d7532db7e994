"""With trusted tests, which part of a test cell runs in the judge, and which in the kernel."""

import re
from dataclasses import dataclass

from .code import Statement, joined, statements
from .master import Master, MasterCell

_JUDGES = re.compile(r"\bassert|AssertionError|TestCase|stderr|logging\.|print_exc")
# The kit's checks read the notebook's own names, and magics need its shell.
_NEEDS_THE_KERNEL = re.compile(r"(labkit\.)?(check|needs|summary)\([\"']|get_ipython\(\)")


@dataclass(frozen=True)
class Parts:
    in_kernel: str
    in_judge: str


def parts_of(master: Master, test: MasterCell) -> Parts:
    ends_hidden = test.hidden and test.graded.startswith(test.released.rstrip())
    if master.has_quick_reading and ends_hidden:
        return Parts(test.released, test.hidden)
    visible = {part.source for part in statements(test.released)}
    parts = statements(test.graded)
    theirs = [p for p in parts if p.source in visible and _NEEDS_THE_KERNEL.match(p.source)]
    if not theirs:
        return Parts("", test.graded)
    return Parts(joined(theirs), joined(part for part in parts if part not in theirs))


def judges(helper: Statement) -> bool:
    """Whether a given function or class passes judgement, and so must not be the student's copy."""
    return bool(_JUDGES.search(helper.source))
