"""Figures with sliders, driven by the student's own functions.

Without ipywidgets, and in grading, each is a still figure.
"""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave

from ._cells import ipython, is_grading
from .outcomes import Function
from .plots.frames import BLUE, GREY, ORANGE, SIDE, draw_images

Sliders = Mapping[str, tuple[Sequence[Any], Any]]  # for each label, the choices and the first


def _show(figure: Figure, move: Callable[..., list[Any]], sliders: Sliders) -> None:
    """`move` takes the sliders' values, updates the figure, and returns the parts that it moved."""
    if ipython() is None:
        return
    from IPython.display import display

    canvas: Any = FigureCanvasAgg(figure)
    start = [first for _, first in sliders.values()]
    for artist in move(*start):
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def frame(values: list[Any]) -> bytes:
        # Only the moving parts are drawn again, which is what keeps a slider quick.
        canvas.restore_region(background)
        for artist in move(*values):
            figure.draw_artist(artist)
        png = io.BytesIO()
        imsave(
            png, np.asarray(canvas.buffer_rgba()), format="png", pil_kwargs={"compress_level": 1}
        )
        return png.getvalue()

    still = frame(start)
    # A page that cannot show widgets, such as a saved copy, falls back on the picture.
    bundle: dict[str, Any] = {
        "image/png": base64.b64encode(still).decode(),
        "text/plain": "<Figure>",
    }
    note = ""
    try:
        bundle |= {} if is_grading() else _widget(frame, still, sliders)
    except ImportError:
        note = "To move this figure, run `%pip install ipywidgets` and restart Jupyter."
    display(bundle, raw=True)
    if note:
        print(note)


def _widget(frame: Callable[[list[Any]], bytes], still: bytes, sliders: Sliders) -> dict[str, Any]:
    import ipywidgets

    picture, message = ipywidgets.Image(value=still, format="png"), ipywidgets.Label()
    picture.layout = {"max_width": "100%", "align_self": "flex-start", "object_fit": "contain"}
    controls = [
        ipywidgets.SelectionSlider(
            options=list(choices),
            value=first,
            description=label,
            layout={"width": "min(100%, 36em)"},
            style={"description_width": "9em"},
        )
        for label, (choices, first) in sliders.items()
    ]

    def redraw(_: Any) -> None:
        try:
            picture.value, message.value = frame([control.value for control in controls]), ""
        except Exception as error:
            message.value = f"At this setting your function raised {type(error).__name__}: {error}"

    for control in controls:
        control.observe(redraw, "value")
    return dict(ipywidgets.VBox([*controls, picture, message])._repr_mimebundle_())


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

    _show(figure, move, {"turn (degrees)": (angles, 30)})


def rebuild_a_digit(
    images: np.ndarray, scores: np.ndarray, eigenvectors: np.ndarray, reconstruct: Function
) -> None:
    """Slide k, and watch a digit return. The scores are those of the standardised images."""
    mean, spread = images.mean(axis=0), images.std(axis=0)
    figure = Figure((5.6, 3.1))
    panels = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    blank = np.zeros((SIDE, SIDE))
    rebuilt, original = (ax.imshow(blank, "gray_r", vmin=0, vmax=1) for ax in panels)
    panels[1].set_title("the original")

    def move(k: int, image: int) -> list[Any]:
        row = reconstruct(scores[:20].copy(), eigenvectors.copy(), k)[image]
        rebuilt.set_data((row * spread + mean).reshape(SIDE, SIDE))
        original.set_data(images[image].reshape(SIDE, SIDE))
        panels[0].title.set_text(f"from {k} component{'s' * (k != 1)}")
        return [rebuilt, original, panels[0].title]

    most = eigenvectors.shape[1]
    ks = [k for k in [*range(20), *range(20, 60, 2), *range(60, most + 1, 10)] if k <= most]
    _show(figure, move, {"components, k": (ks, min(10, most)), "image": (range(20), 5)})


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
            gaps = np.pad(
                tiles.reshape(-1, SIDE, SIDE), [(0, 0), (0, 0), (0, 1)], constant_values=np.nan
            )
            strip.set_data(np.hstack(list(gaps))[:, :-1])
        rows[0].title.set_text(f"The components after step {step}, each at full contrast")
        return [*strips[:2], rows[0].title]

    _show(figure, move, {"step": (steps, steps[len(steps) // 2])})
