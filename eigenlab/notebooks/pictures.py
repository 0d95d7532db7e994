"""Put pictures inside a page, where even an SVG can run nothing, or say why one is not shown."""

import base64
import mimetypes
import re
from contextlib import suppress
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markupsafe import Markup

from ..files import MB

SHOWN = tuple(f"image/{kind}" for kind in "png jpeg gif webp svg+xml avif bmp".split())  # noqa: SIM905
_MOST_BYTES = 40 * MB  # in one cell, however often it repeats a picture
_DATA = re.compile(r"data:(image/[\w.+-]{1,30})(?:;[\w=-]{1,30})?;base64,([A-Za-z0-9+/=%\n]+)")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
# Every tag is matched whole, so that nothing inside an attribute is taken for one.
_TAG = re.compile(r'<(\w+)((?: [\w-]+="[^"]*")*)>')
_SOURCE = re.compile(r' src="([^"]*)"')


def picture_html(forms: dict[str, Any], attributes: str = ' alt="A figure"') -> Markup:
    """`forms` holds one picture by its types, as an attachment or an output does."""
    for kind in SHOWN:
        if content := "".join(forms.get(kind, "")):
            if kind == "image/svg+xml" and "<" in content:
                content = base64.b64encode(content.encode(errors="replace")).decode()
            if not _BASE64.fullmatch(content):
                return note("A picture here is damaged, and cannot be shown.")
            return Markup(f'<img{attributes} src="data:{kind};base64,{"".join(content.split())}">')
    return note(f"Something of type {', '.join(forms) or 'unknown'} here cannot be shown.")


def note(text: str) -> Markup:
    return Markup("<mark>[{}]</mark>").format(text)


class Pictures:
    """Those of one cell: its attachments, its data: addresses and the files in `folder`."""

    def __init__(self, attachments: Any = None, folder: Path | None = None) -> None:
        self._attachments, self._folder, self._room = dict(attachments or {}), folder, _MOST_BYTES

    def set_aside(self, source: str) -> str:
        """Make attachments of the data: addresses, which would count as very long text."""

        def attached(address: re.Match[str]) -> str:
            name = f"pasted-{len(self._attachments)}"
            self._attachments[name] = {address[1]: unquote(address[2])}
            return f"attachment:{name}" + "\n" * address[2].endswith("\n")

        return _DATA.sub(attached, source)

    def embed(self, cleaned: str) -> Markup:
        return Markup(_TAG.sub(lambda t: self._shown(t[2]) if t[1] == "img" else t[0], cleaned))

    def attached(self) -> Markup:
        return Markup().join(picture_html(forms) for forms in self._attachments.values())

    def _shown(self, attributes: str) -> str:
        source = _SOURCE.search(attributes)
        address = unescape(source[1]) if source else ""
        if address.lower().startswith(("http:", "https:", "//")):
            return note(f"A picture on the web is not loaded: {address[:200]}")
        if self._room < 0:
            return note("This cell has too many pictures to show them all.")
        if not (forms := self._find(address) or self._find(unquote(address))):
            return note(f"A picture is missing: {unquote(address)[:200] or 'it has no address'}")
        html = picture_html(forms, _SOURCE.sub("", attributes))
        self._room -= len(html)
        return html

    def _find(self, address: str) -> Any:
        if address.startswith("attachment:"):
            return self._attachments.get(address.removeprefix("attachment:"))
        if address.startswith("data:image/svg+xml"):
            return {"image/svg+xml": unquote(address.partition(",")[2])}
        with suppress(OSError, ValueError):
            path = self._folder and (self._folder / address).resolve()
            if path and self._folder and path.is_relative_to(self._folder.resolve()):
                webp = "image/webp" if path.suffix.lower() == ".webp" else "unknown"
                kind, size = mimetypes.guess_type(path)[0] or webp, path.stat().st_size
                if kind not in SHOWN or size > _MOST_BYTES:
                    return {f"{kind} ({size:,} bytes)": ""}
                return {kind: base64.b64encode(path.read_bytes()).decode()}
        return None
