"""The MNIST images, and the fixed starting point of each NMF run."""

import zlib
from functools import cache
from io import BytesIO
from zipfile import BadZipFile

import numpy as np

from ._files import FOLDER, read_bytes
from .errors import PlainError

MNIST_FILE = FOLDER / "data" / "mnist_6000.npz"
SHIPPED_IMAGES = 6_000
ALL_IMAGES = 70_000
_CHECKSUM = 0x64029E60  # CRC-32 of the images, then the labels
_REMEDY = (
    "Unzip the assignment again into another folder, and copy its data folder next to this "
    "notebook. That leaves your answers as they are."
)


class DataError(PlainError):
    """The images could not be loaded."""


def load_mnist(count: int = SHIPPED_IMAGES) -> tuple[np.ndarray, np.ndarray]:
    """Return the first `count` images, as rows of 784 values from 0 to 1, and their labels.

    More than 6,000 are downloaded from OpenML, which no exercise needs.
    """
    if not 1 <= count <= ALL_IMAGES:
        raise DataError(f"Ask for 1 to {ALL_IMAGES:,} images, not {count}.")
    images, labels = _shipped() if count <= SHIPPED_IMAGES else _downloaded()
    return images[:count] / 255, labels[:count].astype(int)


def nmf_problem(rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X, the first 1,000 images, and the random W and H from which everyone starts."""
    X, _ = load_mnist(1000)
    random = np.random.RandomState(0)
    H = random.rand(rank, X.shape[1])
    W = random.rand(X.shape[0], rank)
    return X, W, H


@cache
def _shipped() -> tuple[np.ndarray, np.ndarray]:
    damaged = DataError(f"data/{MNIST_FILE.name} is damaged. {_REMEDY}")
    try:
        with np.load(BytesIO(read_bytes(MNIST_FILE))) as arrays:
            images, labels = arrays["images"], arrays["labels"]
    except FileNotFoundError:
        raise DataError(f"data/{MNIST_FILE.name} is missing. {_REMEDY}") from None
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        raise damaged from error
    if zlib.crc32(labels.tobytes(), zlib.crc32(images.tobytes())) != _CHECKSUM:
        raise damaged
    return images, labels


def _downloaded() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import fetch_openml

    try:
        mnist = fetch_openml("mnist_784", version=1, as_frame=False, parser="liac-arff")
    except OSError as error:
        raise DataError(
            f"Only {SHIPPED_IMAGES:,} images come with the assignment, and OpenML could not be "
            "reached for more. Ask for fewer, or go online."
        ) from error
    return mnist.data, mnist.target
