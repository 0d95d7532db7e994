from itertools import accumulate

import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right, typed_in

EXAMPLES = [
    Example(
        "three eigenvalues that fall short of the total",
        {"eigenvalues": np.array([5.0, 3, 1]), "total_variance": 10.0},
    ),
    Example("a single eigenvalue", {"eigenvalues": np.array([2.0]), "total_variance": 8.0}),
]


@right
def by_slices(eigenvalues, total_variance):
    return [sum(eigenvalues[:j]) / total_variance for j in range(len(eigenvalues) + 1)]


@right
def by_accumulating(eigenvalues, total_variance):
    return tuple(accumulate(eigenvalues / total_variance, initial=0))


@right
def by_triangle(eigenvalues, total_variance):
    k = eigenvalues.size
    return np.tri(k + 1, k, -1) @ eigenvalues / total_variance


@mistake(
    "The entry for no components is missing: the result starts with 0, and has k + 1 entries. "
    "np.append puts one in front, where `[0] + array` would only add 0."
)
def no_leading_zero(eigenvalues, total_variance):
    return np.cumsum(eigenvalues) / total_variance


@mistake(
    "This divides by the sum of the given eigenvalues. They are only the top few: use the total."
)
def own_total(eigenvalues, total_variance):
    return np.append(0, np.cumsum(eigenvalues)) / eigenvalues.sum()


@mistake("These are the shares of single components. Entry j adds up the first j.")
def not_cumulative(eigenvalues, total_variance):
    return np.append(0, eigenvalues) / total_variance


@mistake("These are percentages. Return shares, from 0 to 1.")
def percent(eigenvalues, total_variance):
    return 100 * np.append(0, np.cumsum(eigenvalues)) / total_variance


@mistake("The last entry is missing: j must run from 0 to k, both included.")
def stops_short(eigenvalues, total_variance):
    return [eigenvalues[:j].sum() / total_variance for j in range(len(eigenvalues))]


@mistake("The eigenvalues are squared. They are variances already.")
def squared(eigenvalues, total_variance):
    return np.append(0, np.cumsum(eigenvalues**2)) / total_variance


@changes_argument
def in_place(eigenvalues, total_variance):
    eigenvalues /= total_variance
    return np.append(0, np.cumsum(eigenvalues))


@typed_in
def reference_value(eigenvalues, total_variance):
    return np.full(121, 0.803337909682404)
