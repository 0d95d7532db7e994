import numpy as np
from scipy.special import xlogy

from eigenlab.course.bank import Example, forgets_return, mistake, right

GIVEN = {
    "X": np.array([[1.0, 4], [2, 0.5], [5, 3]]),
    "W": np.array([[1.0, 0.5], [2, 0], [0.5, 1]]),
    "H": np.array([[2.0, 1], [1, 3]]),
    "eps": 1e-12,
}
EXAMPLES = [
    Example("positive entries", GIVEN),
    Example("a zero in X", {**GIVEN, "X": GIVEN["X"] * [[1, 0], [1, 1], [1, 1]]}),
    Example(
        "zeros in both X and WH", {**GIVEN, "X": GIVEN["X"] * [1, 0], "H": GIVEN["H"] * [1, 0]}
    ),
    Example(
        "a 4 × 5 matrix",
        {
            "X": np.arange(1, 21).reshape(4, 5) / 100,
            "W": np.array([[0.1], [0.2], [0.4], [0.3]]),
            "H": np.array([[0.2, 0.1, 0.5, 0.3, 0.4]]),
            "eps": 1e-12,
        },
        rtol=1e-6,
        atol=1e-8,
    ),
]


@right
def library(X, W, H, eps=1e-4):
    return (xlogy(X, W @ H) - W @ H).mean()


@right
def floored(X, W, H, eps=1e-4):
    Y = np.clip(np.dot(W, H), eps, None)
    return float(np.sum(np.log(Y) * X - Y)) / X.size


@right
def from_the_divergence(X, W, H, eps=1e-4):
    return np.mean(xlogy(X, X) - X) - kl_cost(X, W, H, eps)


@mistake("The sign is reversed. This objective is maximised, so keep the signs of the formula.")
def negated(X, W, H, eps=1e-4):
    return np.mean(W @ H - xlogy(X, W @ H))


@mistake("The terms are added up. Take their mean.")
def summed(X, W, H, eps=1e-4):
    return np.sum(xlogy(X, W @ H) - W @ H)


@mistake("Where WH is 0 this takes the logarithm of 0, and 0 × ∞ is NaN. That is what eps is for.")
def unguarded(X, W, H, eps=1e-4):
    return np.mean(X * np.log(W @ H) - W @ H)


@mistake("The term − WH is missing.")
def log_term_alone(X, W, H, eps=1e-4):
    return np.mean(xlogy(X, W @ H))


@mistake("The last term subtracts X. It should subtract WH.")
def subtracts_data(X, W, H, eps=1e-4):
    return np.mean(xlogy(X, W @ H) - X)


@mistake("X multiplies both terms. It should multiply only the logarithm.")
def misplaced_bracket(X, W, H, eps=1e-4):
    return np.mean(X * (np.log(W @ H + eps) - W @ H))


@mistake("The logarithm is to base 10. Use the natural logarithm.")
def base_ten(X, W, H, eps=1e-4):
    return np.mean(X * np.log10(W @ H + eps) - W @ H)


@mistake("X and WH have changed places. The logarithm is that of WH.")
def changed_places(X, W, H, eps=1e-4):
    return np.mean(W @ H * np.log(X + eps) - X)


@forgets_return
def prints_instead(X, W, H, eps=1e-4):
    print(np.mean(xlogy(X, W @ H) - W @ H))
