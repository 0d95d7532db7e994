import numpy as np
from scipy import linalg
from scipy.sparse.linalg import eigsh
from sklearn.decomposition import PCA

from eigenlab.course.bank import Example, mistake, right, typed_in

RETURNS = ["X_pca", "eigenvectors", "eigenvalues"]
TALL = np.array([[1.0, -3, 2], [0, 2, -2], [-2, -2, 1], [3, 9, 0], [-2, -6, -1]])
WIDE = np.array([[1.0, 4, 0, 2], [2, -1, 0, -5], [-3, -3, 0, 3]])
ROUND = np.vstack([np.diag([2.0, 1, 2]), -np.diag([2.0, 1, 2])])
EXAMPLES = [
    Example("five samples and k = 2", {"X": TALL, "k": 2}, "either-sign"),
    Example("wide data and k = 1", {"X": WIDE, "k": 1}, "either-sign"),
    Example("two equal eigenvalues", {"X": ROUND, "k": 2}, "tied"),
]


@right
def sparse_solver(X, k):
    values, vectors = eigsh(covariance_matrix(X), k=k)
    order = np.argsort(values)[::-1]
    return X @ vectors[:, order], vectors[:, order], values[order]


@right
def general_solver(X, k):
    values, vectors = np.linalg.eig(X.T @ X / len(X))
    order = np.argsort(values)[::-1][:k]
    return X @ vectors[:, order], vectors[:, order], values[order]


@right
def by_svd_as_lists(X, k):
    U, s, Vt = linalg.svd(X, full_matrices=False)
    return [(-U * s)[:, :k].tolist(), (-Vt[:k].T).tolist(), list(s[:k] ** 2 / len(X))]


@right
def library(X, k):
    fitted = PCA(k, svd_solver="full").fit(X)
    return fitted.transform(X), fitted.components_.T, fitted.singular_values_**2 / len(X)


@right
def default_solver(X, k):
    model = PCA(n_components=k)
    scores = model.fit_transform(X)
    return scores, model.components_.T, model.singular_values_**2 / len(X)


@mistake(
    "The eigenvalues are those of a covariance that divides by n − 1. This course divides by n."
)
def sample_covariance(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, Vt[:k].T, s[:k] ** 2 / (len(X) - 1)


@mistake("These are the k smallest components. eigh puts the largest last, and svd first.")
def smallest(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, :k], vectors[:, :k], values[:k]


@mistake("These are the right k components, but the largest comes last. Reverse them.")
def ascending(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, -k:], vectors[:, -k:], values[-k:]


@mistake("The eigenvectors are returned as rows. They should be columns.")
def transposed(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, Vt[:k], s[:k] ** 2 / len(X)


@mistake("The eigenvalues are put in order, but the eigenvectors stay as eigh returned them.")
def vectors_left_behind(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, :k], vectors[:, :k], values[::-1][:k]


@mistake("All the eigenvalues are returned. Keep only the top k.")
def all_eigenvalues(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, : -k - 1 : -1], vectors[:, : -k - 1 : -1], values[::-1]


@mistake("The last two results have changed places. The eigenvectors come before the eigenvalues.")
def swapped(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, s[:k] ** 2 / len(X), Vt[:k].T


@mistake("These are singular values. The eigenvalues are their squares, divided by n.")
def singular_values(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, Vt[:k].T, s[:k]


@mistake("The data is standardised again inside the function. Use X as it is given.")
def standardises(X, k):
    Z = standardise(X)
    _, s, Vt = np.linalg.svd(Z, full_matrices=False)
    return Z @ Vt[:k].T, Vt[:k].T, s[:k] ** 2 / len(X)


@mistake(
    "k components are kept before the order is reversed, so they are the smallest. Reverse first."
)
def cut_then_reversed(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, k - 1 :: -1], vectors[:, k - 1 :: -1], values[k - 1 :: -1]


@mistake("The top k eigenvalues are reversed, but their eigenvectors are still smallest first.")
def top_vectors_ascending(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[:, -k:], vectors[:, -k:], values[::-1][:k]


@mistake("The rows of the eigenvector matrix are reordered. The eigenvectors are its columns.")
def reverses_rows(X, k):
    values, vectors = np.linalg.eigh(covariance_matrix(X))
    return X @ vectors[::-1][:, :k], vectors[::-1][:, :k], values[::-1][:k]


@mistake("The singular values are divided by n without being squared.")
def unsquared(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, Vt[:k].T, s[:k] / len(X)


@mistake("The eigenvalues are those of XᵀX. The covariance matrix divides that by n.")
def undivided(X, k):
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    return X @ Vt[:k].T, Vt[:k].T, s[:k] ** 2


@typed_in
def reference_values(X, k):
    return np.zeros((500, 3)), np.eye(784, 3), np.array([45.28147173, 30.46538702, 27.12873262])
