"""Figures with a slider, driven by the student's own functions.

Every frame is kept in the cell's output, so a saved notebook needs no kernel to move its figures.
Where Jupyter does not trust the notebook, and in grading, each is a still picture.
"""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ._cells import ipython, nbgrader_step
from .outcomes import Function
from .plots.frames import BLUE, GREY, ORANGE, draw_images, strip_of

_SLIDER = """<div><label>{label}
<input type="range" data-lm-suppress-shortcuts
 max="{last}" value="{start}" data-frames="{frames}"
 style="width: min(60%, 28em); vertical-align: middle" oninput="this.closest('div').lastChild.src =
 'data:image/png;base64,' + this.dataset.frames.split(' ')[this.value]"><br></label
><img src="data:image/png;base64,{still}" alt="A figure that the slider moves"></div>"""


def _show(
    figure: Figure, move: Callable[[Any], list[Any]], label: str, values: Sequence[Any], first: Any
) -> None:
    """`move` takes the slider's value, updates the figure, and returns the parts that it moved."""
    if ipython() is None:
        return
    canvas: Any = FigureCanvasAgg(figure)
    for artist in move(first):
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def frame(value: Any) -> str:
        canvas.restore_region(background)
        for artist in move(value):
            figure.draw_artist(artist)
        png, picture = io.BytesIO(), Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
        picture.quantize(48, Image.Quantize.MAXCOVERAGE).save(png, "png")  # a fifth of the size
        return base64.b64encode(png.getvalue()).decode()

    shown = {"image/png": frame(first), "text/plain": "<Figure>"}
    if not nbgrader_step():
        places = {"label": label, "last": len(values) - 1, "start": values.index(first)}
        frames = " ".join(map(frame, values))
        shown["text/html"] = _SLIDER.format(**places, frames=frames, still=shown["image/png"])
    ipython().display_pub.publish(shown)


def turn_the_camera(
    positions: np.ndarray,
    rotation_matrix: Function,
    camera_view: Function,
    variance_along: Function,
) -> None:
    """Turn a camera about the vertical, and follow the variance across its picture."""

    def seen(degrees: float) -> tuple[Any, Any]:
        rotation = rotation_matrix(np.array([0.0, 1.0, 0.0]), np.radians(degrees))
        view = camera_view(positions.copy(), rotation, 1.0)
        return view, variance_along(view, np.array([1.0, 0.0]))

    angles = range(0, 181, 5)
    figure = Figure((8, 3.2))
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.3, "bottom": 0.16})
    (dots,) = left.plot([], [], "o", color=BLUE, markersize=3.5, alpha=0.6)
    reach = 1.1 * np.abs(positions).max()
    left.set(xlim=(-reach, reach), ylim=(-0.8 * reach, 0.8 * reach), aspect="equal")
    left.set(xlabel="across", ylabel="up", title="What the camera sees")
    right.plot(angles, [seen(degrees)[1] for degrees in angles], color=GREY)
    right.set(xlabel="turn (degrees)", ylabel="variance across the picture", xticks=angles[::9])
    (marker,) = right.plot([], [], "o", color=ORANGE, markersize=9)

    def move(degrees: int) -> list[Any]:
        view, variance = seen(degrees)
        dots.set_data(*view.T)
        marker.set_data([degrees], [variance])
        right.title.set_text(f"At {degrees}° the variance is {variance:.3f}")
        return [dots, marker, right.title]

    _show(figure, move, "turn", angles, 30)


def rebuild_a_digit(
    images: np.ndarray, scores: np.ndarray, eigenvectors: np.ndarray, reconstruct: Function
) -> None:
    """Slide k, and watch ten digits return. The scores are those of the standardised images."""
    mean, spread = images.mean(axis=0), images.std(axis=0)
    figure = Figure((9, 2.8))
    above, below = figure.subplots(2, gridspec_kw={"left": 0.02, "right": 0.98, "bottom": 0.1})
    strip = draw_images(above, images[:10], [""] * 10)
    draw_images(below, images[:10], [f"image {number}" for number in range(10)])
    below.set_title("The originals")

    def move(k: int) -> list[Any]:
        rebuilt = reconstruct(scores[:10].copy(), eigenvectors.copy(), k)
        strip.set_data(strip_of(rebuilt * spread + mean))
        above.title.set_text(f"From {k} component{'s' * (k != 1)}")
        return [strip, above.title]

    most = eigenvectors.shape[1]
    ks = [*range(min(10, most)), *range(10, min(50, most), 5), *range(50, most, 25), most]
    _show(figure, move, "components, k", ks, min(10, most))


def watch_the_strokes(snapshots: Mapping[int, tuple[Any, Any]], images: np.ndarray) -> None:
    """Step through a run's snapshots: the components above, and digits rebuilt from them below."""
    steps = list(snapshots)
    rank = len(snapshots[steps[0]][1])
    figure = Figure((9, 4))
    rows = figure.subplots(
        3, gridspec_kw={"hspace": 0.75, "left": 0.02, "right": 0.98, "bottom": 0.07}
    )
    captions = [range(rank), [""] * 10, [""] * 10]
    strips = [
        draw_images(ax, images[: len(names)], names)
        for ax, names in zip(rows, captions, strict=True)
    ]
    rows[1].set_title("Ten images, rebuilt from them")
    rows[2].set_title("The originals")

    def move(step: int) -> list[Any]:
        W, H = snapshots[step]
        contrasted = H / np.maximum(H.max(axis=1, keepdims=True), 1e-300)
        for strip, tiles in zip(strips, [contrasted, W[:10] @ H], strict=False):
            strip.set_data(strip_of(tiles))
        rows[0].title.set_text(f"The components after step {step}, each at full contrast")
        return [*strips[:2], rows[0].title]

    _show(figure, move, "step", steps, steps[len(steps) // 2])
