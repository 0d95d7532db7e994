import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right, typed_in

EXAMPLES = [
    Example(
        "a 3 × 2 matrix",
        {
            "X": np.array([[1.0, 4], [2, 0], [5, 3]]),
            "W": np.array([[1.0], [2], [0.5]]),
            "H": np.array([[2.0, 1]]),
        },
    ),
    Example(
        "square factors",
        {
            "X": np.array([[3.0, 1], [0, 9]]),
            "W": np.array([[1.0, 2], [0, 1]]),
            "H": np.array([[1.0, 0], [2, 3]]),
        },
    ),
    Example(
        "more columns than rows",
        {
            "X": np.array([[2.0, 0, 1, 3, 7]]),
            "W": np.array([[0.5]]),
            "H": np.array([[1.0, 2, 3, 4, 5]]),
        },
    ),
]


@right
def by_norm(X, W, H):
    return np.linalg.norm(np.dot(W, H) - X, "fro") ** 2 / X.size


@right
def row_by_row(X, W, H):
    return np.mean([np.mean((x - w @ H) ** 2) for x, w in zip(X, W, strict=True)])


@right
def by_traces(X, W, H):
    return (np.vdot(X, X) - 2 * np.vdot(W, X @ H.T) + np.vdot(W.T @ W, H @ H.T)) / X.size


@mistake("The squares are added up. Take their mean.")
def summed(X, W, H):
    return np.sum((X - W @ H) ** 2)


@mistake("This is the length of the difference. Square it, and divide by the number of entries.")
def norm(X, W, H):
    return np.linalg.norm(X - W @ H)


@mistake("This is half the cost. The factor of one half is only for the derivation.")
def halved(X, W, H):
    return np.mean((X - W @ H) ** 2) / 2


@mistake("This averages over the rows alone. Divide by all n × p entries.")
def per_row(X, W, H):
    return np.sum((X - W @ H) ** 2) / len(X)


@mistake("The mean is squared, so the differences cancel. Square first, then take the mean.")
def squared_last(X, W, H):
    return np.mean(X - W @ H) ** 2


@mistake("W and H are multiplied entry by entry. WH is a matrix product.")
def entrywise(X, W, H):
    return np.mean((X - W * H) ** 2)


@mistake("This is the variance of the differences, which first subtracts their mean.")
def variance(X, W, H):
    return np.var(X - W @ H)


@mistake(
    "For a matrix, the norm of order 2 is the largest singular value. Add up the squared entries."
)
def spectral_norm(X, W, H):
    return np.linalg.norm(X - W @ H, 2) ** 2 / X.size


@changes_argument
def in_place(X, W, H):
    X -= W @ H
    return np.mean(X**2)


@typed_in
def reference_value(X, W, H):
    return 0.057035312210066795
