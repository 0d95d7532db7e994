"""Given values as bytes, in which they go from the models' run to every student's hidden tests."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..kernel.calls import FromOtherProcess
from ..kernel.client import Kernel
from ..kernel.values import BadMessage, Lender
from ..kernel.wire import packed, unpacked


class _CopiesOnly(Lender):
    def lend(self, value: Any) -> list[Any]:
        raise BadMessage("the value cannot be copied")


def recorded(kernel: Kernel, names: Iterable[str]) -> dict[str, bytes]:
    """Those of a kernel's values that are set, and are plain data."""
    found = {}
    for name in names:
        with suppress(FromOtherProcess, BadMessage):
            found[name] = b"".join(packed({"value": kernel.fetch(name)}, _CopiesOnly()))
    return found


def restored(record: bytes) -> Any:
    return unpacked(io.BytesIO(record).read, Lender())["value"]
