import numpy as np
from scipy.stats import zscore
from sklearn.preprocessing import StandardScaler

from eigenlab.course.bank import Example, changes_argument, mistake, reads_global, right

EXAMPLES = [
    Example("two columns that vary", {"X": np.array([[1.0, 10], [2, 30], [6, 20], [3, 80]])}),
    Example("a constant column", {"X": np.array([[3.0, 1, 0], [3, 5, 0], [3, 9, 0]])}),
    Example("a column that barely varies", {"X": np.array([[0.0, 7], [0.004, 2]])}, rtol=6e-4),
]


@right
def library(X):
    return StandardScaler().fit_transform(X)


@right
def tiny_guard(X):
    return (X - np.mean(X, 0)) / (np.std(X, 0) + 1e-8)


@right
def larger_guard(X):
    return (X - X.mean(0)) / (X.std(0) + 1e-6)


@right
def column_by_column(X):
    columns = [0 * x if x.std() == 0 else (x - x.mean()) / x.std() for x in X.T]
    return np.transpose(columns).tolist()


@right
def nan_cleared(X):
    return np.nan_to_num(zscore(X))


@mistake("That is what dividing by n − 1 gives. This course divides by n.")
def sample_deviation(X):
    return (X - X.mean(axis=0)) / (X.std(axis=0, ddof=1) + 1e-12)


@mistake("A constant column has standard deviation 0, and 0 / 0 is NaN. It should become zeros.")
def unguarded(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@mistake("Each row is standardised. It should be each column, which is axis=0.")
def by_rows(X):
    return np.nan_to_num(zscore(X, axis=1))


@mistake("One mean and one standard deviation serve the whole matrix. Each column needs its own.")
def whole_matrix(X):
    return (X - X.mean()) / X.std()


@mistake("This divides by the variance. Divide by its square root, the standard deviation.")
def by_variance(X):
    return (X - X.mean(axis=0)) / np.where(X.var(axis=0) > 0, X.var(axis=0), 1)


@mistake("The columns are centred, but not scaled.")
def only_centred(X):
    return X - X.mean(axis=0)


@mistake("A constant column keeps its value. It should become zeros.")
def constant_kept(X):
    return np.where(X.std(axis=0) > 0, np.nan_to_num(zscore(X)), X)


@mistake("Constant columns are dropped. Keep them, as zeros, so that the shape stays the same.")
def constant_dropped(X):
    return zscore(X[:, X.std(axis=0) > 0])


@mistake("The guard is so large that it distorts a column with a small spread.")
def large_guard(X):
    return (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.01)


@mistake(
    "Each column is mapped to the range from 0 to 1. It needs mean 0 and standard deviation 1."
)
def min_max(X):
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-12)


@changes_argument
def in_place(X):
    X -= X.mean(axis=0)
    X /= X.std(axis=0) + 1e-12
    return X


@reads_global
def the_images(X):
    return StandardScaler().fit_transform(images)
