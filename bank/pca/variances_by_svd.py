import numpy as np
from scipy.linalg import svdvals
from sklearn.decomposition import PCA

from eigenlab.course.bank import Example, changes_argument, mistake, right

THIN = np.array([[1, 1 + 1e-9], [1, 1 - 1e-9], [-1, -1 + 1e-9], [-1, -1 - 1e-9]])
EXAMPLES = [
    Example("four samples", {"X": np.array([[3.0, 10], [5, 15], [4, 11], [9, 12]])}),
    Example(
        "more columns than rows", {"X": np.array([[1.0, 4, 2, 8], [3, 9, 1, 6], [8, 5, 5, 1]])}
    ),
    Example("two columns that differ by only ±1e-9", {"X": THIN}, rtol=1e-2, atol=0),
    # From ten rows to a column, scikit-learn's PCA goes through the covariance matrix by default.
    Example("the same, with many rows", {"X": np.tile(THIN, (5, 1))}, rtol=1e-2, atol=0),
]


@right
def scaled_first(X):
    return svdvals((X - np.mean(X, axis=0)) / np.sqrt(X.shape[0])) ** 2


@right
def library(X):
    return PCA(svd_solver="full").fit(X).explained_variance_ * (len(X) - 1) / len(X)


@right
def transposed_as_list(X):
    _, s, _ = np.linalg.svd((X - X.mean(0)).T)
    return [value * value / len(X) for value in s]


@mistake("That is what dividing by n − 1 gives. This course divides by n.")
def sample_variance(X):
    return svdvals(X - X.mean(axis=0)) ** 2 / (len(X) - 1)


@mistake("The data is not centred before it is decomposed.")
def uncentred(X):
    return svdvals(X) ** 2 / len(X)


@mistake("The singular values are not squared.")
def unsquared(X):
    return svdvals(X - X.mean(axis=0)) / len(X)


@mistake("The squared singular values are not divided by n.")
def undivided(X):
    return svdvals(X - X.mean(axis=0)) ** 2


@mistake(
    "The smallest variance is lost to rounding. Forming XᵀX does that, as does a rough solver."
)
def through_covariance(X):
    return svdvals(np.cov(X.T, bias=True))[: min(X.shape)]


@mistake(
    "This decomposes the p × p covariance matrix, which loses tiny variances. Use the data itself."
)
def all_of_the_covariance(X):
    return svdvals(np.cov(X.T, bias=True))


@mistake("This divides by the number of singular values. n is the number of rows.")
def wrong_n(X):
    s = svdvals(X - X.mean(axis=0))
    return s**2 / len(s)


@mistake("The division by n is squared too. Square the singular values first, then divide.")
def squares_n(X):
    return (svdvals(X - X.mean(axis=0)) / len(X)) ** 2


@mistake("These are shares, which add up to 1. The variances themselves are asked for.")
def shares(X):
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    return squares / squares.sum()


@changes_argument
def centres_in_place(X):
    X -= X.mean(axis=0)
    return svdvals(X) ** 2 / len(X)
