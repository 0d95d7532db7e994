import numpy as np

from eigenlab.course.bank import Example, mistake, reads_global, right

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
    Example("a column of zeros in W", {**START, "W": START["W"] * [1, 0]}, "finite-non-negative"),
]


@right
def floored_denominators(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / np.maximum(W.T @ W @ H, eps)
    return [W * (X @ H.T) / np.maximum(W @ (H @ H.T), eps), H]


@right
def guard_on_both_sides(X, W, H, eps=1e-3):
    H = H * (W.T @ X + eps) / (W.T @ W @ H + eps)
    return W * (X @ H.T + eps) / (W @ (H @ H.T) + eps), H


@right
def floored_factors(X, W, H, eps=1e-3):
    W, H = np.maximum(W, eps), np.maximum(H, eps)
    H = np.maximum(H * (W.T @ X) / (W.T @ W @ H), eps)
    return np.maximum(W * (X @ H.T) / (W @ (H @ H.T)), eps), H


@right
def in_place(X, W, H, eps=1e-3):
    H *= np.dot(W.T, X) / (np.linalg.multi_dot([W.T, W, H]) + eps)
    W *= np.dot(X, H.T) / (np.linalg.multi_dot([W, H, H.T]) + eps)
    return W, H


@right
def nan_cleared_as_lists(X, W, H, eps=1e-3):
    H = np.nan_to_num(H * (W.T @ X) / (W.T @ W @ H))
    return np.nan_to_num(W * (X @ H.T) / (W @ (H @ H.T))).tolist(), H.tolist()


@mistake("W is updated with the old H. Use the new H.")
def stale_h(X, W, H, eps=1e-3):
    return W * (X @ H.T) / (W @ H @ H.T + eps), H * (W.T @ X) / (W.T @ W @ H + eps)


@mistake("W is updated first. Update H first, and then W.")
def w_first(X, W, H, eps=1e-3):
    W = W * (X @ H.T) / (W @ H @ H.T + eps)
    return W, H * (W.T @ X) / (W.T @ W @ H + eps)


@mistake("The product WH is reused in the rule for W. Compute it again with the new H.")
def stale_product(X, W, H, eps=1e-3):
    WH = W @ H
    H = H * (W.T @ X) / (W.T @ WH + eps)
    return W * (X @ H.T) / (WH @ H.T + eps), H


@mistake("A denominator can still be 0. eps has to guard it, inside the denominator's brackets.")
def unguarded(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / (W.T @ W @ H)
    return W * (X @ H.T) / (W @ H @ H.T), H


@mistake("A denominator can still be 0. eps has to guard it, inside the denominator's brackets.")
def guard_outside_brackets(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / (W.T @ W @ H) + eps
    return W * (X @ H.T) / (W @ H @ H.T) + eps, H


@mistake("The rule for H is guarded, but the rule for W can still divide by 0.")
def half_guarded(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / (W.T @ W @ H + eps)
    return W * (X @ H.T) / (W @ H @ H.T), H


@mistake("The two results have changed places. Return W first.")
def swapped(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / (W.T @ W @ H + eps)
    return H, W * (X @ H.T) / (W @ H @ H.T + eps)


@mistake("The fractions replace the factors. They should multiply them.")
def ratio_alone(X, W, H, eps=1e-3):
    H = (W.T @ X) / (W.T @ W @ H + eps)
    return (X @ H.T) / (W @ H @ H.T + eps), H


@mistake("The guard is typed in as 1e-3. Use the parameter eps.")
def guard_typed_in(X, W, H, eps=1e-3):
    H = H * (W.T @ X) / (W.T @ W @ H + 1e-3)
    return W * (X @ H.T) / (W @ H @ H.T + 1e-3), H


@mistake("Both ratios are upside down. The products with X go on top.")
def upside_down(X, W, H, eps=1e-3):
    H = H * (W.T @ W @ H) / (W.T @ X + eps)
    return W * (W @ H @ H.T) / (X @ H.T + eps), H


@reads_global
def the_notebooks_data(X, W, H, eps=1e-3):
    H = H * (W.T @ digit_images) / (W.T @ W @ H + eps)
    return W * (digit_images @ H.T) / (W @ H @ H.T + eps), H
