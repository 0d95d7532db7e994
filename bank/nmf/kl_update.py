import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right

RETURNS = ["W", "H"]
MAY_CHANGE = ["W", "H"]
START = {
    "X": np.array([[1.0, 2, 0, 1], [3, 1, 2, 4], [2, 5, 1, 0]]) / 10,
    "W": np.array([[1.0, 2], [3, 1], [1, 1]]) / 10,
    "H": np.array([[2.0, 1, 1, 3], [1, 4, 2, 1]]) / 10,
    "eps": 1e-12,
}
EXAMPLES = [
    Example("a 3 × 4 matrix at rank 2", START),
    Example(
        "a blank column in X", {**START, "X": START["X"] * [1, 0, 1, 1]}, "finite-non-negative"
    ),
    Example(
        "a column of zeros in H", {**START, "H": START["H"] * [1, 0, 1, 1]}, "finite-non-negative"
    ),
    Example(
        "tiny entries in W", {**START, "W": START["W"] * 1e-6, "eps": 1e-4}, "finite-non-negative"
    ),
    Example(
        "tiny entries in X", {**START, "X": START["X"] * 1e-6, "eps": 1e-4}, "finite-non-negative"
    ),
    Example("a row of zeros in H", {**START, "H": START["H"] * [[1], [0]]}, "finite-non-negative"),
    Example(
        "a row of zeros in W", {**START, "W": START["W"] * [[1], [0], [1]]}, "finite-non-negative"
    ),
]
# The rule behind the reference costs leaves this sum unguarded, so no test can ask for a guard.
EQUIVALENT_MUTANTS = ["W.sum(axis=0)[:, None] + eps -> W.sum(axis=0)[:, None]"]


@right
def source_of_the_reference_costs(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H + eps)) / W.sum(axis=0)[:, None] + eps)
    return W * ((X / (W @ H + eps)) @ H.T) / (H.sum(axis=1) + eps), H


@right
def floored_in_place(X, W, H, eps=1e-4):
    H *= W.T @ (X / np.maximum(W @ H, eps)) / np.maximum(W.sum(0), eps).reshape(-1, 1)
    W *= X / np.maximum(W @ H, eps) @ H.T / np.maximum(H.sum(1), eps)
    return W, H


@right
def floored_factors(X, W, H, eps=1e-4):
    W, H = W.clip(eps), H.clip(eps)
    H = (H * ((W / W.sum(axis=0)).T @ (X / (W @ H)))).clip(eps)
    return [(W * (X / (W @ H) @ H.T) / H.sum(axis=1)).clip(eps), H]


@mistake("W is updated with the old H. Use the new H.")
def stale_h(X, W, H, eps=1e-4):
    ratio = X / (W @ H + eps)
    new_H = H * (W.T @ ratio) / (W.sum(axis=0)[:, None] + eps)
    return W * (ratio @ H.T) / (H.sum(axis=1) + eps), new_H


@mistake("The ratio X / WH is reused in the rule for W. Compute it again with the new H.")
def stale_ratio(X, W, H, eps=1e-4):
    ratio = X / (W @ H + eps)
    H = H * (W.T @ ratio) / (W.sum(axis=0)[:, None] + eps)
    return W * (ratio @ H.T) / (H.sum(axis=1) + eps), H


@mistake("W is updated first. Update H first, and then W.")
def w_first(X, W, H, eps=1e-4):
    W = W * (X / (W @ H + eps) @ H.T) / (H.sum(axis=1) + eps)
    return W, H * (W.T @ (X / (W @ H + eps))) / (W.sum(axis=0)[:, None] + eps)


@mistake("The rule for W divides by the row sums of the old H. Use the new H there too.")
def stale_sums(X, W, H, eps=1e-4):
    new_H = H * (W.T @ (X / (W @ H + eps))) / (W.sum(axis=0)[:, None] + eps)
    return W * (X / (W @ new_H + eps) @ new_H.T) / (H.sum(axis=1) + eps), new_H


@mistake("The denominators add up the whole of W and of H. Each component needs its own sum.")
def whole_sums(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H + eps))) / (W.sum() + eps)
    return W * (X / (W @ H + eps) @ H.T) / (H.sum() + eps), H


@mistake("The denominators, the column sums of W and the row sums of H, are missing.")
def no_denominators(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H + eps)))
    return W * (X / (W @ H + eps) @ H.T), H


@mistake("WH can be 0, and nothing guards the ratio X / WH. That is what eps is for.")
def ratio_unguarded(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H))) / (W.sum(axis=0)[:, None] + eps)
    return W * (X / (W @ H) @ H.T) / (H.sum(axis=1) + eps), H


@mistake("A row of H can add up to 0, so that denominator needs eps as well.")
def sums_unguarded(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H + eps))) / W.sum(axis=0)[:, None]
    return W * (X / (W @ H + eps) @ H.T) / H.sum(axis=1), H


@mistake("W's column sums must divide the rows of H, so they need the shape (r, 1).")
def sums_not_upright(X, W, H, eps=1e-4):
    H = H * (W.T @ (X / (W @ H + eps))) / (W.sum(axis=0) + eps)
    return W * (X / (W @ H + eps) @ H.T) / (H.sum(axis=1) + eps), H


@mistake("This is the rule for the squared error. The divergence has its own.")
def euclidean_rule(X, W, H, eps=1e-4):
    return euclidean_update(X, W, H, eps)


@mistake("The ratio is upside down. It is X over WH.")
def upside_down(X, W, H, eps=1e-4):
    H = H * (W.T @ (W @ H / (X + eps))) / (W.sum(axis=0)[:, None] + eps)
    return W * (W @ H / (X + eps) @ H.T) / (H.sum(axis=1) + eps), H


@changes_argument
def guards_the_data_in_place(X, W, H, eps=1e-4):
    X += eps
    H = H * (W.T @ (X / (W @ H + eps))) / (W.sum(axis=0)[:, None] + eps)
    return W * (X / (W @ H + eps) @ H.T) / (H.sum(axis=1) + eps), H
