import numpy as np
from scipy.special import kl_div, xlogy

from eigenlab.course.bank import Example, changes_argument, mistake, right, typed_in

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
    return kl_div(X, W @ H + eps).mean()


@right
def guard_on_both_sides(X, W, H, eps=1e-4):
    Y = W.dot(H)
    return np.sum(X * np.log((X + eps) / (Y + eps)) + Y - X) / X.size


@right
def by_mask(X, W, H, eps=1e-4):
    Y, inked = W @ H, X > 0
    terms = Y - X
    terms[inked] += X[inked] * np.log(X[inked] / Y[inked])
    return terms.mean()


@right
def floored(X, W, H, eps=1e-4):
    Y = np.maximum(W @ H, eps)
    return np.mean(xlogy(X, X) - xlogy(X, Y) - X + Y)


@mistake("The terms − X + WH are missing.")
def log_term_alone(X, W, H, eps=1e-4):
    return np.mean(xlogy(X, X / (W @ H + eps)))


@mistake("Where X is 0 this takes the logarithm of 0, and 0 × ∞ is NaN. Guard the logarithm too.")
def log_unguarded(X, W, H, eps=1e-4):
    return np.mean(X * np.log(X / (W @ H + eps)) - X + W @ H)


@mistake("Where X and WH are both 0 this divides 0 by 0. Guard the division too.")
def division_unguarded(X, W, H, eps=1e-4):
    return np.mean(X * np.log(X / (W @ H) + eps) - X + W @ H)


@mistake("The terms are added up. Take their mean.")
def summed(X, W, H, eps=1e-4):
    return kl_div(X, W @ H + eps).sum()


@mistake("The last two terms have the wrong signs. They are − X + WH.")
def wrong_signs(X, W, H, eps=1e-4):
    return np.mean(xlogy(X, X / (W @ H + eps)) + X - W @ H)


@mistake("The ratio inside the logarithm is upside down. It is X / WH.")
def upside_down(X, W, H, eps=1e-4):
    return np.mean(X * np.log((W @ H + eps) / (X + eps)) - X + W @ H)


@mistake("Entries where X is 0 are left out of the mean. Each of them costs WH.")
def zeros_skipped(X, W, H, eps=1e-4):
    return kl_div(X, W @ H + eps)[X > 0].mean()


@mistake(
    "Entries where X is 0 are charged nothing. Only their first term is 0: each still costs WH."
)
def zeros_are_free(X, W, H, eps=1e-4):
    return np.mean(kl_div(X, W @ H + eps) * (X > 0))


@changes_argument
def guards_in_place(X, W, H, eps=1e-4):
    X += eps
    return kl_div(X, W @ H + eps).mean()


@typed_in
def reference_value(X, W, H, eps=1e-4):
    return 0.10888229870847117
