import numpy as np

from eigenlab.course.bank import Example, mistake, reads_global, right

AXES = np.array([[1.0, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1]]) / 2
SCORES = np.array([[6.0, 2, 1], [-6, 2, -1], [6, -2, -1], [-6, -2, 1], [0, 0, 0]])
GIVEN = {"X": SCORES @ AXES.T, "eigenvectors": AXES[:, :2]}
EXAMPLES = [
    Example("one and two components", {**GIVEN, "ks": [1, 2]}),
    Example("ks that are out of order and include 0", {**GIVEN, "ks": [2, 0, 1]}),
]


@right
def by_projector(X, eigenvectors, ks):
    return [np.square(X - X @ eigenvectors[:, :k] @ eigenvectors[:, :k].T).mean() for k in ks]


@right
def by_pythagoras(X, eigenvectors, ks):
    kept = np.append(0, np.cumsum(((X @ eigenvectors) ** 2).sum(axis=0)))
    return ((X**2).sum() - kept[ks]) / X.size


@right
def by_norm(X, eigenvectors, ks):
    errors = np.empty(len(ks))
    for i, k in enumerate(ks):
        errors[i] = np.linalg.norm(reconstruct(X @ eigenvectors, eigenvectors, k) - X) ** 2
    return errors / np.prod(X.shape)


@mistake("The squared errors are added up. Take their mean over all n × p entries.")
def summed(X, eigenvectors, ks):
    return [np.sum((X - reconstruct(X @ eigenvectors, eigenvectors, k)) ** 2) for k in ks]


@mistake("This is the error per sample. Average over all n × p entries.")
def per_sample(X, eigenvectors, ks):
    return [np.sum((X - reconstruct(X @ eigenvectors, eigenvectors, k)) ** 2) / len(X) for k in ks]


@mistake("This is the square root of the mean squared error. Leave the root out.")
def rooted(X, eigenvectors, ks):
    return [np.mean((X - reconstruct(X @ eigenvectors, eigenvectors, k)) ** 2) ** 0.5 for k in ks]


@mistake("The differences are taken in absolute value. They should be squared.")
def absolute(X, eigenvectors, ks):
    return [np.abs(X - reconstruct(X @ eigenvectors, eigenvectors, k)).mean() for k in ks]


@mistake("reconstruct is given the data, where it expects the scores. Project the data first.")
def data_for_scores(X, eigenvectors, ks):
    return [np.mean((X - reconstruct(X, eigenvectors, k)) ** 2) for k in ks]


@mistake("The loop uses the positions in ks, not the values in it.")
def positions(X, eigenvectors, ks):
    scores = X @ eigenvectors
    return [np.mean((X - reconstruct(scores, eigenvectors, k)) ** 2) for k in range(len(ks))]


@mistake("The errors come in increasing order of k. Keep the order of ks.")
def sorted_ks(X, eigenvectors, ks):
    return [np.mean((X - reconstruct(X @ eigenvectors, eigenvectors, k)) ** 2) for k in sorted(ks)]


@mistake("Only the given components count as dropped. The variance beyond them is lost too.")
def only_given_components(X, eigenvectors, ks):
    return [np.sum((X @ eigenvectors)[:, k:] ** 2) / X.size for k in ks]


@reads_global
def the_notebooks_data(X, eigenvectors, ks):
    return [np.mean((X_std - reconstruct(X @ eigenvectors, eigenvectors, k)) ** 2) for k in ks]
