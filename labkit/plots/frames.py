"""The look that all the figures share, and the two general kinds: lines and rows of images."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, NullLocator

from .._plain import numbers

# Okabe and Ito's colours. Lines differ in their dashes too, and points in their markers.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"
SIDE = 28
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titley": 1.0,
    "legend.frameon": False,
}


@contextmanager
def panels(
    width: float, height: float, columns: int = 1, rows: int = 1, **layout: Any
) -> Iterator[list[Axes]]:
    """Open a figure, give its panels to draw on, then show it."""
    # The first figure turns on Jupyter's inline drawing, which rc_context would then turn off.
    figure = plt.figure(figsize=(width, height))
    with plt.rc_context(_STYLE):
        yield list(figure.subplots(rows, columns, squeeze=False, **layout).flat)
        plt.show()


def lines(
    x: Any, curves: Mapping[str, Any], *, xlabel: str, ylabel: str, title: str, log: str = ""
) -> None:
    """Plot named curves against `x`. `log` names the logarithmic axes: "x", "y" or "xy"."""
    with panels(7.5, 3.3) as (ax,):
        draw_lines(ax, x, curves, log)
        ax.set(xlabel=xlabel, ylabel=ylabel, title=title)


def draw_lines(ax: Axes, x: Any, curves: Mapping[str, Any], log: str = "") -> None:
    styles = cycle([(BLUE, "-"), (ORANGE, "--"), (GREEN, ":")])
    for (name, y), (colour, dashes) in zip(curves.items(), styles, strict=False):
        ax.plot(x, numbers(y), dashes, color=colour, label=name, linewidth=1.7)
    for letter, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        if letter in log:
            ax.set(**{f"{letter}scale": "log"})
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_locator(NullLocator())
    if len(curves) > 1:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def image_row(images: Any, captions: Sequence[Any], *, title: str, signed: str = "") -> None:
    """Show images side by side. `signed` labels a colour bar for values of both signs."""
    with panels(min(9.5, 1.7 * len(captions) + 1), 2) as (ax,):
        picture = draw_images(ax, images, captions, signed=bool(signed))
        if signed:
            add_colour_bar(ax, picture, signed)
        else:
            picture.set_clim(0, 1)
        ax.set_title(title)


def strip_of(images: Any) -> np.ndarray:
    """The images side by side, with a line of NaN between them."""
    tiles = numbers(images).reshape(-1, SIDE, SIDE)
    return np.hstack(list(np.pad(tiles, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)))[:, :-1]


def draw_images(ax: Axes, images: Any, captions: Sequence[Any], signed: bool = False) -> AxesImage:
    """Draw the images as one strip on one scale, which is much quicker than a panel each."""
    limit = np.abs(numbers(images)).max()
    picture = ax.imshow(
        strip_of(images),
        cmap=plt.get_cmap("RdBu_r" if signed else "gray_r").with_extremes(bad="#BBBBBB"),
        vmin=-limit if signed else 0,
        vmax=limit,
        interpolation="nearest",
    )
    centres = np.arange(len(captions)) * (SIDE + 1) + (SIDE - 1) / 2
    ax.set_xticks(centres, [str(caption) for caption in captions])
    ax.set_yticks([])
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color="#BBBBBB")
    return picture


def add_colour_bar(ax: Axes, picture: AxesImage, label: str) -> None:
    width = 2.5 / picture.get_size()[1]
    ax.figure.colorbar(picture, cax=ax.inset_axes((1 + width, 0, width, 1)), label=label)


def draw_groups(ax: Axes, points: Any, groups: Mapping[str, np.ndarray]) -> None:
    """Scatter two groups of rows, each picked by a mask, in front of the rest."""
    points = numbers(points)
    rest = ~np.any(list(groups.values()), axis=0)
    if rest.any():
        ax.plot(*points[rest].T, ".", color="#BBBBBB", markersize=3, label="other digits")
    for (name, mask), marker, colour in zip(groups.items(), "o^", (BLUE, ORANGE), strict=True):
        ax.plot(*points[mask].T, marker, color=colour, markersize=3.5, alpha=0.6, label=name)
    ax.legend(loc="upper right", markerscale=1.6, frameon=True, framealpha=0.9)
