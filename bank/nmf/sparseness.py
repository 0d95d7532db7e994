import math

import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right

EXAMPLES = [
    Example("positive entries", {"v": np.array([1.0, 2, 2, 4])}),
    Example("a negative entry and zeros", {"v": np.array([0.0, 6, 0, -2, 3])}),
    Example("a single spike", {"v": np.array([0.0, 0, 5])}),
]


@right
def by_norms(v):
    root = len(v) ** 0.5
    return (root - np.linalg.norm(v, 1) / (np.linalg.norm(v, 2) + 1e-12)) / (root - 1)


@right
def plain_python(v):
    return (math.sqrt(len(v)) - sum(map(abs, v)) / math.hypot(*v)) / (math.sqrt(len(v)) - 1)


@right
def by_interpolation(v):
    unit = v / np.sqrt(v @ v)
    return np.interp(np.abs(unit).sum(), [1, np.sqrt(v.shape[0])], [1, 0])


@mistake("The entries are added with their signs. The 1-norm adds their absolute values.")
def signed_sum(v):
    return (v.size**0.5 - v.sum() / np.linalg.norm(v)) / (v.size**0.5 - 1)


@mistake("The 2-norm is missing its square root.")
def unrooted_norm(v):
    return (v.size**0.5 - np.abs(v).sum() / (v @ v)) / (v.size**0.5 - 1)


@mistake("The ratio of the norms is upside down. The 1-norm goes on top.")
def upside_down(v):
    return (v.size**0.5 - np.linalg.norm(v) / np.abs(v).sum()) / (v.size**0.5 - 1)


@mistake("The formula uses n where it should use the square root of n.")
def unrooted_n(v):
    return (v.size - np.abs(v).sum() / np.linalg.norm(v)) / (v.size - 1)


@mistake("The 1 is subtracted under the square root. The denominator is √n − 1.")
def misplaced_bracket(v):
    return (v.size**0.5 - np.abs(v).sum() / np.linalg.norm(v)) / (v.size - 1) ** 0.5


@mistake("The length is typed in as 784. Read it from v.")
def size_typed_in(v):
    return (28 - np.abs(v).sum() / np.linalg.norm(v)) / 27


@mistake("This is the share of the entries that are 0. Hoyer's measure compares two norms.")
def share_of_zeros(v):
    return np.mean(v == 0)


@changes_argument
def in_place(v):
    v /= np.linalg.norm(v)
    return (v.size**0.5 - np.abs(v).sum()) / (v.size**0.5 - 1)
