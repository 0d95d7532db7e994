"""Turn a figure into the PNG that a notebook would show, drawing it once instead of twice."""

import io
import os
from typing import Any

import numpy as np
from IPython.core.pylabtools import print_figure
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

_MARGIN_INCHES = (2.0, 0.8)
_PADDING_INCHES = 0.1


def as_png(figure: Figure) -> Any:
    """Jupyter draws a figure once to measure it. We draw it with a wide margin, and crop that."""
    if not figure.axes:
        return print_figure(figure)
    (width, height), (across, down) = figure.get_size_inches(), _MARGIN_INCHES
    area = Bbox.from_extents(-across, -down, width + across, height + down)
    background = figure.get_facecolor()
    figure.savefig(os.devnull, format="rgba", bbox_inches=area, dpi="figure", facecolor=background)
    canvas: Any = figure.canvas
    if not hasattr(canvas, "renderer"):  # not pyplot's own canvas, so the pixels are gone
        return print_figure(figure)

    pixels = np.asarray(canvas.renderer.buffer_rgba())
    colours = pixels.view(np.uint32)[..., 0]
    ink = colours != colours[0, 0]
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    pad = round(_PADDING_INCHES * figure.dpi)
    fits = all(
        len(inked) and pad <= inked[0] and inked[-1] < size - pad
        for inked, size in zip((rows, columns), ink.shape, strict=True)
    )
    if not fits:
        return print_figure(figure)
    png = io.BytesIO()
    cropped = pixels[rows[0] - pad : rows[-1] + pad, columns[0] - pad : columns[-1] + pad]
    mode = "RGB" if pixels[0, 0, 3] == 255 else "RGBA"  # smaller and quicker, where it is opaque
    Image.fromarray(cropped).convert(mode).save(png, "png", compress_level=1)
    return png.getvalue()
