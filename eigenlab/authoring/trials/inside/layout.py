"""Lay out a call or a display. Unlike its neighbours, this is imported outside the kernel too."""

import textwrap

_WIDTH = 76


def listed(opening: str, items: list[str], closing: str) -> str:
    """On one line if that fits. Otherwise numbers fill their lines, and others have one each."""
    text = ", ".join(items)
    if len(opening + text) <= _WIDTH and "\n" not in text:
        return opening + text + closing
    is_numbers = not any(" " in item for item in items)
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    body = "\n".join(lines) if is_numbers else ",\n".join(items)
    return f"{opening}\n{textwrap.indent(body, '    ')},\n{closing}"
