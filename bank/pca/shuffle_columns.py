import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, right

GRID = np.arange(12.0)[:, None] + [0, 100, 200, 300]
EXAMPLES = [Example("twelve rows", {"X": GRID, "rng": np.random.default_rng(1)}, "shuffled")]


@right
def column_by_column(X, rng):
    return np.column_stack([rng.permutation(column) for column in X.T])


@right
def sorted_noise(X, rng):
    return np.take_along_axis(X, rng.random(X.shape).argsort(axis=0), axis=0)


@right
def shuffled_copy_as_lists(X, rng):
    dealt = X.copy()
    for j in range(dealt.shape[1]):
        rng.shuffle(dealt[:, j])
    return dealt.tolist()


@right
def a_generator_each(X, rng):
    children = rng.spawn(X.shape[1])
    return np.array(
        [g.choice(x, len(x), replace=False) for g, x in zip(children, X.T, strict=True)]
    ).T


@mistake("All the columns get the same order, which only reorders the rows. Each needs its own.")
def whole_rows(X, rng):
    return rng.permutation(X)


@mistake("Entries move within their rows. They should move within their columns, along axis=0.")
def within_rows(X, rng):
    return rng.permuted(X, axis=1)


@mistake("The columns do not keep their own entries, as when the whole matrix is dealt out.")
def whole_matrix(X, rng):
    return rng.permuted(X)


@mistake("The order comes from a source other than rng, so the result cannot be repeated.")
def global_randomness(X, rng):
    return np.column_stack([np.random.permutation(column) for column in X.T])


@mistake("The function seeds a generator of its own. Use the rng that it is given.")
def own_seed(X, rng):
    return np.random.default_rng(0).permuted(X, axis=0)


@mistake("Entries are drawn with replacement, so some are repeated and others are lost.")
def with_replacement(X, rng):
    return np.column_stack([rng.choice(column, len(column)) for column in X.T])


@mistake("Nothing moves. If a shuffled copy is made, it has to be kept and returned.")
def result_discarded(X, rng):
    for column in X.T:
        rng.permutation(column)
    return X.copy()


@mistake("Each column is only rotated, so neighbours stay neighbours. Any order must be possible.")
def rotated(X, rng):
    shifts = 1 + rng.permutation(max(X.shape) - 1)
    return np.column_stack([np.roll(x, shift) for x, shift in zip(X.T, shifts, strict=False)])


@mistake("Whole columns change places. Each should stay, with its entries in a new order.")
def whole_columns(X, rng):
    return X[:, rng.permutation(X.shape[1])]


@changes_argument
def in_place(X, rng):
    return rng.permuted(X, axis=0, out=X)
