import numpy as np

from eigenlab.course.bank import Example, changes_argument, forgets_return, mistake, right

CENTRED = np.array([[2.0, 1], [-1, 3], [0, -2], [-1, -2]])
UNCENTRED = np.array([[5.0, 1, 2], [7, 0, 6], [4, 4, 3], [9, 2, 1], [6, 3, 8]])
EXAMPLES = [
    Example("centred data and a unit vector", {"X": CENTRED, "u": np.array([0.6, 0.8])}),
    Example("a direction that is not a unit vector", {"X": CENTRED, "u": np.array([2.0, -1])}),
    Example("data that is not centred", {"X": UNCENTRED, "u": np.array([2.0, -1, 2]) / 3}),
]


@right
def quadratic_form(X, u):
    return u @ np.cov(X, rowvar=False, ddof=0) @ u / np.dot(u, u)


@right
def by_loop(X, u):
    along = [sum(row * u) / sum(u * u) ** 0.5 for row in X]
    middle = sum(along) / len(along)
    return sum((value - middle) ** 2 for value in along) / len(along)


@right
def by_moments(X, u):
    along = X.dot(u) / (np.linalg.norm(u) + 1e-12)
    return np.mean(along**2) - np.mean(along) ** 2


@mistake(
    "That is what dividing by n − 1 gives, as np.cov does by default. This course divides by n."
)
def sample_variance(X, u):
    return np.var(X @ u, ddof=1) / (u @ u)


@mistake("The direction is not scaled to length 1, so a longer u inflates the variance.")
def unnormalised(X, u):
    return np.var(X @ u)


@mistake("The mean is not subtracted, so this is the mean square and not the variance.")
def uncentred(X, u):
    return np.mean((X @ u) ** 2) / (u @ u)


@mistake("That is the standard deviation. The variance is its square.")
def deviation(X, u):
    return np.std(X @ u) / np.linalg.norm(u)


@mistake("The variance is divided by the length of u only once. It grows with the length squared.")
def divides_once(X, u):
    return np.var(X @ u) / np.linalg.norm(u)


@mistake("The squares are added up, but never divided by n.")
def sum_of_squares(X, u):
    return np.var(X @ u) * len(X) / (u @ u)


@mistake("One overall mean is subtracted. Each column needs its own.")
def overall_mean(X, u):
    return np.mean(((X - X.mean()) @ u) ** 2) / (u @ u)


@changes_argument
def centres_in_place(X, u):
    X -= X.mean(axis=0)
    return np.mean((X @ u) ** 2) / (u @ u)


@forgets_return
def prints_instead(X, u):
    print(np.var(X @ u) / (u @ u))
