import numpy as np
from sklearn.decomposition import PCA

from eigenlab.course.bank import Example, changes_argument, mistake, right

TALL = np.array([[3.0, 10, 1], [5, 15, 0], [4, 11, 3], [9, 22, 2], [1, 7, 5]])
WIDE = np.array([[1.0, 4, 2, 8], [3, 9, 1, 6], [8, 5, 5, 1]])
EXAMPLES = [
    Example("five samples", {"measurements": TALL}, "either-sign"),
    Example("more columns than rows", {"measurements": WIDE}, "either-sign"),
]
# Scaling a matrix leaves its eigenvectors as they are.
EQUIVALENT_MUTANTS = [
    "centred.T @ centred / len(centred) -> centred.T @ centred * len(centred)",
    "centred.T @ centred / len(centred) -> centred.T @ centred",
]


@right
def library(measurements):
    return PCA(n_components=1).fit_transform(measurements).ravel()


@right
def by_svd(measurements):
    U, s, _ = np.linalg.svd(measurements - np.mean(measurements, axis=0))
    return list(-s[0] * U[:, 0])


@right
def general_solver(measurements):
    values, vectors = np.linalg.eig(np.cov(measurements.T))
    along = measurements @ vectors[:, np.argmax(values)]
    return along - along.mean()


@mistake("The axis is right, but the data is projected on it without being centred.")
def projects_uncentred(measurements):
    return measurements @ principal_axes(np.cov(measurements.T))[1][:, 0]


@mistake("The data is never centred, so the axis points at the mean and not along the spread.")
def never_centred(measurements):
    return measurements @ principal_axes(measurements.T @ measurements)[1][:, 0]


@mistake("The columns are scaled by their standard deviations. Here they should only be centred.")
def standardised(measurements):
    Z = (measurements - measurements.mean(axis=0)) / measurements.std(axis=0)
    return Z @ principal_axes(Z.T @ Z)[1][:, 0]


@mistake("This is the axis of least variance. eigh puts the largest last, and svd first.")
def smallest_axis(measurements):
    Z = measurements - measurements.mean(axis=0)
    return Z @ np.linalg.eigh(Z.T @ Z)[1][:, 0]


@mistake("One overall mean is subtracted. Each column needs its own.")
def overall_mean(measurements):
    Z = measurements - measurements.mean()
    return Z @ principal_axes(Z.T @ Z)[1][:, 0]


@mistake("The values are right, but they form a column of shape (n, 1). Return shape (n,).")
def column(measurements):
    return PCA(n_components=1).fit_transform(measurements)


@mistake("This is the axis itself. Return the samples' coordinates along it.")
def returns_axis(measurements):
    return principal_axes(np.cov(measurements.T))[1][:, 0]


@mistake("The axis comes from a covariance of uncentred data. Centre first.")
def uncentred_covariance(measurements):
    axis = principal_axes(measurements.T @ measurements)[1][:, 0]
    return (measurements - measurements.mean(axis=0)) @ axis


@changes_argument
def centres_in_place(measurements):
    measurements -= measurements.mean(axis=0)
    return measurements @ principal_axes(measurements.T @ measurements)[1][:, 0]
