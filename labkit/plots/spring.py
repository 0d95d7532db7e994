"""Figures for spring.ipynb."""

from typing import Any

import numpy as np

from .._plain import numbers
from .frames import BLUE, ORANGE, draw_lines, panels


def cloud(readings: np.ndarray, variances: Any = None, axes: Any = None) -> None:
    """Scatter the thermometers' readings, with principal axes two standard deviations long."""
    with panels(4.2, 4.2) as (ax,):
        ax.plot(*readings.T, "o", color=BLUE, markersize=3.5, alpha=0.5)
        title = "Two readings of one temperature"
        if axes is not None:
            title = "The principal axes, to ±2 standard deviations"
            reaches = (numbers(axes) * 2 * np.sqrt(np.abs(numbers(variances)))).T
            styles = [("first axis", ORANGE), ("second axis", "black")]
            for reach, (name, colour) in zip(reaches, styles, strict=False):
                ends = readings.mean(axis=0) + np.outer([-1, 1], reach)
                ax.plot(*ends.T, color=colour, linewidth=2.5, label=name)
            ax.legend(loc="upper left")
        ax.set(xlabel="thermometer A (°C)", ylabel="thermometer B (°C)", title=title)
        ax.set_aspect("equal")


def camera_signals(times: np.ndarray, signals: Any) -> None:
    """Plot the two coordinates that each of the three cameras records."""
    signals = numbers(signals)
    with panels(9, 2.6, columns=3, sharey=True) as axes:
        for camera, ax in enumerate(axes):
            across, up = signals[:, 2 * camera : 2 * camera + 2].T
            draw_lines(ax, times, {"across": across, "up": up})
            ax.set(xlabel="time", title=f"Camera {camera + 1}")
            if (legend := ax.get_legend()) and ax is not axes[-1]:
                legend.remove()
        axes[0].set_ylabel("position in the picture")


def components(times: np.ndarray, scores: Any) -> None:
    """Stack the principal components, all on the same scale."""
    scores = numbers(scores)
    offsets = -1.6 * np.abs(scores).max() * np.arange(scores.shape[1])
    with panels(7.5, 4.4) as (ax,):
        ax.plot(times, scores + offsets, color=BLUE, linewidth=1.3)
        ax.set_yticks(offsets, [f"PC{number + 1}" for number in range(len(offsets))])
        ax.set(xlabel="time", ylabel="component", title="The six components, on one scale")
