import numpy as np

from eigenlab.course.bank import Example, mistake, reads_global, right

EXAMPLES = [
    Example("four samples", {"X": np.array([[2.0, 1], [-1, 3], [0, -2], [-1, -2]])}),
    Example(
        "more columns than rows", {"X": np.array([[1.0, 4, 0, 2], [2, -1, 0, -5], [-3, -3, 0, 3]])}
    ),
]


@right
def library(X):
    return np.cov(X, rowvar=False, bias=True)


@right
def row_by_row(X):
    return [list((X * X[:, [j]]).mean(axis=0)) for j in range(X.shape[1])]


@right
def by_einsum(X):
    return np.einsum("ij,ik->jk", X, X / len(X))


@mistake(
    "That is what dividing by n − 1 gives, as np.cov does by default. This course divides by n."
)
def sample_covariance(X):
    return np.cov(X, rowvar=False)


@mistake("This compares samples with samples. The transpose belongs on the first factor.")
def gram_matrix(X):
    return X @ X.T / len(X)


@mistake("The products are added up, but never divided by n.")
def undivided(X):
    return X.T @ X


@mistake("This divides by the number of columns. n is the number of rows.")
def divides_by_p(X):
    return X.T @ X / X.shape[1]


@mistake("np.cov takes each row as a variable by default, and divides by n − 1.")
def cov_of_rows(X):
    return np.cov(X)


@mistake("The number of samples is typed in as 500. Read it from X.")
def size_typed_in(X):
    return X.T @ X / 500


@mistake("This is the correlation matrix, in which every column is scaled to variance 1.")
def correlation(X):
    return np.corrcoef(X, rowvar=False)


@mistake("Only the entries on and above the diagonal are filled in. The matrix is symmetric.")
def upper_triangle(X):
    return np.triu(X.T @ X) / len(X)


@reads_global
def the_notebooks_data(X):
    return X_std.T @ X_std / len(X_std)
