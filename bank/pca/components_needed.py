from bisect import bisect_left

import numpy as np

from eigenlab.course.bank import Example, mistake, right, typed_in

SHARES = np.array([0, 0.4, 0.625, 0.75, 0.85, 0.9])
EXAMPLES = [
    Example("a target between two entries", {"explained": SHARES, "target": 0.65}),
    Example("a target that is met exactly", {"explained": SHARES, "target": 0.625}),
    Example("a target that only the last entry meets", {"explained": SHARES, "target": 0.9}),
    Example("a target of 0", {"explained": SHARES, "target": 0.0}),
    Example("a target that is never reached", {"explained": SHARES, "target": 0.95}),
]


@right
def by_loop(explained, target):
    for j, share in enumerate(explained):
        if share >= target:
            return j
    raise ValueError("not enough components")


@right
def by_bisection(explained, target):
    if target > explained[-1]:
        raise ValueError(target)
    return bisect_left(list(explained), target)


@right
def by_list_index(explained, target):
    return np.int64(list(explained >= target).index(True))


@right
def one_entry_array(explained, target):
    if explained[-1] < target:
        raise ValueError("never reached")
    return np.argwhere(explained >= target)[0]


@mistake("The result is one too large. Entry j already speaks of j components.")
def one_too_many(explained, target):
    return list(explained >= target).index(True) + 1


@mistake("The result is one too small. Return the first position that reaches the target.")
def one_too_few(explained, target):
    return list(explained >= target).index(True) - 1


@mistake("The comparison is strict. A share that equals the target is enough.")
def strict(explained, target):
    return list(explained > target).index(True)


@mistake("When no entry reaches the target this returns 0, as argmax does. Raise ValueError.")
def argmax_alone(explained, target):
    return np.argmax(explained >= target)


@mistake("When no entry reaches the target this returns a position past the end. Raise ValueError.")
def searchsorted_alone(explained, target):
    return np.searchsorted(explained, target)


@mistake("This finds the nearest entry, which may fall short of the target.")
def nearest(explained, target):
    return np.abs(explained - target).argmin()


@mistake(
    "When no entry reaches the target, indexing an empty array fails. Raise ValueError instead."
)
def index_error(explained, target):
    return np.where(explained >= target)[0][0]


@mistake("This returns the share itself. Return its position.")
def returns_share(explained, target):
    return explained[list(explained >= target).index(True)]


@mistake("The error is returned. It has to be raised.")
def returns_the_error(explained, target):
    return np.argmax(explained >= target) if explained[-1] >= target else ValueError("too few")


@mistake("Every j that reaches the target is returned. Only the smallest is asked for.")
def all_that_reach(explained, target):
    if explained[-1] < target:
        raise ValueError(target)
    return np.flatnonzero(explained >= target)


@typed_in
def reference_value(explained, target):
    return 64
