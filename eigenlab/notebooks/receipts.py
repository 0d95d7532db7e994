"""The files beside a hand-in that say when and how it arrived."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

TIMESTAMP_FILE = "timestamp.txt"  # nbgrader's
SECRET_FILE = "submission_secret.txt"  # nbgrader's exchange returns feedback by it
RECEIPT_FILE = ".receipt.json"


def receipt_in(folder: Path) -> dict[str, Any]:
    """What `collect` noted about the hand-in."""
    with suppress(OSError, ValueError, TypeError, OverflowError, RecursionError):
        receipt = dict(json.loads((folder / RECEIPT_FILE).read_bytes()))
        return receipt | {"serial": int(receipt.get("serial", 0))}
    return {}
