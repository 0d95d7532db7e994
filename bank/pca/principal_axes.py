import numpy as np
from scipy import linalg

from eigenlab.course.bank import Example, mistake, right, typed_in

RETURNS = ["eigenvalues", "eigenvectors"]
EXAMPLES = [
    Example(
        "a 3 × 3 matrix", {"C": np.array([[2.0, 1, 0.5], [1, 6, 2], [0.5, 2, 3]])}, "either-sign"
    ),
    Example("a diagonal matrix with a zero", {"C": np.diag([2.0, 0, 5, 1])}, "either-sign"),
    Example("two equal eigenvalues", {"C": np.diag([2.0, 5, 2])}, "tied"),
]


@right
def general_solver(C):
    values, vectors = linalg.eig(C)
    order = np.argsort(-values.real)
    return values[order], vectors[:, order]


@right
def by_svd(C):
    U, s, _ = np.linalg.svd(C)
    return s, -U


@right
def sorted_pairs_as_lists(C):
    values, vectors = linalg.eigh(C)
    pairs = sorted(zip(values, vectors.T.tolist(), strict=True), key=lambda pair: -pair[0])
    return [[max(value, 0) for value, _ in pairs], np.transpose([v for _, v in pairs]).tolist()]


@mistake("The smallest eigenvalue comes first, as eigh returns them. Reverse the order.")
def ascending(C):
    return np.linalg.eigh(C)


@mistake("The eigenvalues are put in order, but the eigenvectors stay as eigh returned them.")
def vectors_left_behind(C):
    values, vectors = np.linalg.eigh(C)
    return values[::-1], vectors


@mistake("The rows of the eigenvector matrix are reordered. The eigenvectors are its columns.")
def reverses_rows(C):
    values, vectors = np.linalg.eigh(C)
    return values[::-1], vectors[::-1]


@mistake("The eigenvectors are returned as rows. They should be columns.")
def transposed(C):
    _, s, Vt = np.linalg.svd(C)
    return s, Vt


@mistake("The eigenvalues are not sorted. eig returns them in no particular order.")
def unsorted(C):
    return np.linalg.eig(C)


@mistake("The two results are in the wrong order. The eigenvalues come first.")
def swapped(C):
    U, s, _ = np.linalg.svd(C)
    return U, s


@mistake("Both axes of the eigenvector matrix are reversed. Reverse only the order of its columns.")
def flips_both_axes(C):
    values, vectors = np.linalg.eigh(C)
    return np.flip(values), np.flip(vectors)


@mistake(
    "When two eigenvalues are equal, sorting the pairs goes on to compare their eigenvectors. "
    "Sort by the eigenvalue alone."
)
def sorts_pairs(C):
    values, vectors = np.linalg.eigh(C)
    pairs = sorted(zip(values, vectors.T, strict=True), reverse=True)
    return [value for value, _ in pairs], np.transpose([vector for _, vector in pairs])


@mistake(
    "Equal eigenvalues are given the same eigenvector, as when each is looked up by its value."
)
def looks_up_by_value(C):
    values, vectors = np.linalg.eigh(C)
    return values[::-1], vectors[:, [list(values).index(value) for value in values[::-1]]]


@typed_in
def reference_values(C):
    return np.array([1.265056e-01, 2.491410e-03, 3.188713e-05, 0, 0, 0]), np.eye(6)
