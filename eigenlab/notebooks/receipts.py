"""The files beside a hand-in that say when and how it arrived."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

TIMESTAMP_FILE = "timestamp.txt"  # nbgrader's
SECRET_FILE = "submission_secret.txt"  # nbgrader's exchange returns feedback by it
RECEIPT_FILE = ".receipt.json"


def handed_in_at(folder: Path) -> datetime | None:
    """The time in the timestamp file. Raises ValueError if that is not a time."""
    path = folder / TIMESTAMP_FILE
    if not path.is_file() or not (text := path.read_text("utf-8-sig").strip()):
        return None
    with suppress(ValueError):
        return datetime.strptime(text, "%Y-%m-%d %H:%M:%S.%f UTC").replace(tzinfo=UTC)
    from nbgrader.utils import parse_utc  # slow to import, so kept for times typed by hand

    try:
        moment: datetime = parse_utc(text)
    except (OverflowError, IndexError) as error:
        raise ValueError(text) from error
    return moment.replace(tzinfo=UTC)


def receipt_in(folder: Path) -> dict[str, Any]:
    """What `collect` noted about the hand-in."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return dict(json.loads((folder / RECEIPT_FILE).read_bytes()))
    return {}
