"""The notebooks' figures. Each function draws what it is given, and computes no answer."""

from .frames import image_row, lines
from .nmf import factor_scatter, parts_beside_wholes, run
from .pca import digits_scatter, explained_curves, raw_and_standardised, spectra
from .spring import camera_signals, cloud, components

__all__ = [
    "camera_signals",
    "cloud",
    "components",
    "digits_scatter",
    "explained_curves",
    "factor_scatter",
    "image_row",
    "lines",
    "parts_beside_wholes",
    "raw_and_standardised",
    "run",
    "spectra",
]
