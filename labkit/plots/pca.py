"""Figures for pca.ipynb."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from .._plain import numbers
from .frames import BLUE, GREY, ORANGE, add_colour_bar, draw_groups, draw_images, draw_lines, panels


def raw_and_standardised(raw: Any, standardised: Any) -> None:
    """Show one image before and after standardising."""
    with panels(7.5, 2.7, columns=2) as (left, right):
        add_colour_bar(left, draw_images(left, raw, ["raw"]), "ink")
        picture = draw_images(right, standardised, ["standardised"], signed=True)
        add_colour_bar(right, picture, "standard deviations from the mean")


def spectra(real: Any, shuffled: Any, edge: float) -> None:
    """Draw the histograms of two sets of eigenvalues, with the Marchenko–Pastur edge on both."""
    sets = {"The digits": numbers(real), "The shuffled pixels": numbers(shuffled)}
    bins = np.arange(0, max(values.max() for values in sets.values()) + 1, 0.5)
    with panels(9.5, 3, columns=2, sharey=True) as axes:
        for ax, (name, values) in zip(axes, sets.items(), strict=True):
            ax.stairs(np.histogram(values, bins)[0], bins, fill=True, color=BLUE)
            ax.axvline(edge, color=ORANGE, linestyle="--", label="Marchenko–Pastur edge")
            ax.set(xlabel="eigenvalue", title=f"{name}: the top {len(values)} eigenvalues")
        axes[0].set_ylabel("number of eigenvalues")
        axes[1].legend(loc="upper right")


def explained_curves(curves: Mapping[str, Any]) -> None:
    """Plot explained variance against the number of components, with lines at 80% and 100%."""
    with panels(7.5, 3.3) as (ax,):
        draw_lines(ax, np.arange(len(next(iter(curves.values())))), curves)
        for level in (0.8, 1):
            ax.axhline(level, color=GREY, linewidth=0.9, linestyle=":")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set(xlabel="components kept", ylabel="share of the total variance", ylim=(0, 1.04))
        ax.set_title("Explained variance, with the 80% and 100% lines")


def digits_scatter(scores: Any, labels: Any) -> None:
    """Scatter two kinds of digit on their first two principal components."""
    labels = numbers(labels)
    with panels(6.5, 4.4) as (ax,):
        draw_groups(ax, scores, {f"{digit:.0f}s": labels == digit for digit in np.unique(labels)})
        ax.set(xlabel="PC1", ylabel="PC2", title="784 pixels, reduced to two numbers")
