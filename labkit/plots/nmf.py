"""Figures for nmf.ipynb."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._plain import numbers
from .frames import BLUE, add_colour_bar, draw_groups, draw_images, draw_lines, panels


def run(costs: Mapping[int, Any], H: Any, *, cost_name: str, title: str) -> None:
    """Plot the cost at each recorded step, and show the rows of H as images."""
    H = numbers(H)
    if len(H) <= 3:
        layout = panels(9.5, 2.8, columns=2, gridspec_kw={"wspace": 0.08})
    else:
        layout = panels(8.5, 4.6, rows=2, gridspec_kw={"height_ratios": [5, 2], "hspace": 0.45})
    with layout as (curve, images):
        draw_lines(curve, list(costs), {cost_name: list(costs.values())}, log="x")
        curve.set(xlabel="step (log scale)", ylabel=cost_name, title=title)
        draw_images(images, _each_to_full_contrast(H), range(len(H)))
        images.set(title="The rows of H, each at full contrast", xlabel="component")


def factor_scatter(W: Any, H: Any, labels: np.ndarray) -> None:
    """For two components, scatter the images by their weights and the pixels by their values."""
    with panels(9.5, 3.7, columns=2, gridspec_kw={"wspace": 0.25}) as (left, right):
        draw_groups(left, W, {"0s": labels == 0, "1s": labels == 1})
        left.set(xlabel="weight on component 0", ylabel="weight on component 1")
        left.set_title("W: a point for each image")
        right.plot(*numbers(H), ".", color=BLUE, markersize=4, alpha=0.6)
        right.set(xlabel="value in component 0", ylabel="value in component 1")
        right.set_title("H: a point for each pixel")


def parts_beside_wholes(H: Any, H_scores: Any, eigenvectors: Any, eigenvector_scores: Any) -> None:
    """Show NMF's components above PCA's, each with its score beneath. Both are given as rows."""
    rows = [("NMF", H, H_scores), ("PCA", eigenvectors, eigenvector_scores)]
    with panels(9.5, 3.4, rows=2, gridspec_kw={"hspace": 0.5}) as axes:
        for ax, (name, images, scores) in zip(axes, rows, strict=True):
            captions = [f"{score:.2f}" for score in numbers(scores)]
            picture = draw_images(ax, _each_to_full_contrast(images), captions, signed=True)
            add_colour_bar(ax, picture, "value")
            ax.set(title=f"{name}'s components, each scaled to ±1", xlabel="sparseness")


def _each_to_full_contrast(images: Any) -> np.ndarray:
    images = numbers(images)
    return np.asarray(images / np.maximum(np.abs(images).max(axis=1, keepdims=True), 1e-300))
