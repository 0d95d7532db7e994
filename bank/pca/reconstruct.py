import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right

AXES = np.array([[1.0, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1]]) / 2
GIVEN = {"X_pca": np.array([[6.0, 2, -1], [-6, -2, 1]]), "eigenvectors": AXES}
EXAMPLES = [
    Example("two of three components", {**GIVEN, "k": 2}),
    Example("all three components", {**GIVEN, "k": 3}),
    Example("k = 0", {**GIVEN, "k": 0}),
]


@right
def sum_of_outer_products(X_pca, eigenvectors, k):
    rebuilt = np.zeros((len(X_pca), len(eigenvectors)))
    for j in range(k):
        rebuilt += np.outer(X_pca[:, j], eigenvectors[:, j])
    return rebuilt


@right
def by_masking(X_pca, eigenvectors, k):
    return (X_pca * (np.arange(X_pca.shape[1]) < k)) @ np.linalg.pinv(eigenvectors)


@right
def row_by_row(X_pca, eigenvectors, k):
    return [list(eigenvectors[:, :k].dot(scores[:k])) for scores in X_pca]


@mistake("Every component is used, whatever k is.")
def ignores_k(X_pca, eigenvectors, k):
    return X_pca @ eigenvectors.T


@mistake("One component too many is used. The slice :k already holds k of them.")
def one_too_many(X_pca, eigenvectors, k):
    return X_pca[:, : k + 1] @ eigenvectors[:, : k + 1].T


@mistake("One component too few is used. The slice :k holds exactly k of them.")
def one_too_few(X_pca, eigenvectors, k):
    return X_pca[:, : k - 1] @ eigenvectors[:, : k - 1].T


@mistake("The last k components are used. The largest are the first k.")
def last_components(X_pca, eigenvectors, k):
    return X_pca[:, -k:] @ eigenvectors[:, -k:].T


@mistake("The result has a sample in each column. Transpose it.")
def transposed(X_pca, eigenvectors, k):
    return eigenvectors[:, :k] @ X_pca[:, :k].T


@mistake("This takes the first k rows of the eigenvector matrix. The eigenvectors are its columns.")
def slices_rows(X_pca, eigenvectors, k):
    return X_pca[:, :k] @ eigenvectors[:k]


@mistake("Component k is used alone. The first k are needed, added together.")
def one_component(X_pca, eigenvectors, k):
    return np.outer(X_pca[:, k - 1], eigenvectors[:, k - 1])


@changes_argument
def zeroes_in_place(X_pca, eigenvectors, k):
    X_pca[:, k:] = 0
    return X_pca @ eigenvectors.T
