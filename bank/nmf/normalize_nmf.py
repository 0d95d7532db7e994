import numpy as np
from sklearn.preprocessing import minmax_scale

from eigenlab.course.bank import Example, changes_argument, mistake, right

EXAMPLES = [
    Example("data that starts at 0", {"X": np.array([[0.0, 4, 1], [2, 10, 5]])}),
    Example("negative entries", {"X": np.array([[-0.2, 0.1], [0.3, 0], [0.2, -0.1]])}),
    Example("positive entries", {"X": np.array([[2.0, 3], [6, 4]])}),
    Example("a constant matrix", {"X": np.full((2, 2), 3.0)}),
]


@right
def library(X):
    return minmax_scale(X.ravel()).reshape(X.shape)


@right
def tiny_guard(X):
    return (X - np.min(X)) / (np.max(X) - np.min(X) + 1e-8)


@right
def by_loop(X):
    low, high = min(map(min, X)), max(map(max, X))
    return [[(x - low) / (high - low) if high > low else 0 for x in row] for row in X]


@mistake("Each column is scaled on its own. Use the minimum and maximum of the whole matrix.")
def by_columns(X):
    return minmax_scale(X)


@mistake("Each row is scaled on its own. Use the minimum and maximum of the whole matrix.")
def by_rows(X):
    return minmax_scale(X, axis=1)


@mistake("When all the entries are equal this divides 0 by 0. The result should then be zeros.")
def unguarded(X):
    return (X - X.min()) / (X.max() - X.min())


@mistake("The minimum is never subtracted.")
def only_divided(X):
    return X / X.max()


@mistake("This divides by the old maximum. Divide by the range, the maximum less the minimum.")
def by_old_maximum(X):
    return (X - X.min()) / X.max()


@mistake("The range is typed in as 255. Read it from X.")
def range_typed_in(X):
    return X / 255


@mistake("A constant matrix is returned as it is. It should become zeros.")
def constant_kept(X):
    return (X - X.min()) / np.ptp(X) if np.ptp(X) else X


@changes_argument
def in_place(X):
    X -= X.min()
    X /= X.max() or 1
    return X
