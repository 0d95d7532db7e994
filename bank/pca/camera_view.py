import numpy as np

from eigenlab.course.bank import Example, changes_argument, mistake, reads_global, right

TURN = np.array([[2.0, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
POINTS = np.array([[3.0, 0, 0], [0, 6, 3], [3, -3, 9], [1, 2, 4]])
EXAMPLES = [
    Example("four points", {"positions": POINTS, "rotation": TURN, "scale": 2.0}),
    Example("three points", {"positions": POINTS[1:], "rotation": TURN.T, "scale": 0.5}),
    Example("a single point", {"positions": POINTS[3:], "rotation": TURN, "scale": 3.0}),
]


@right
def point_by_point(positions, rotation, scale):
    return [list(scale * rotation.dot(point))[:2] for point in positions]


@right
def as_columns(positions, rotation, scale):
    return (scale * rotation @ positions.T)[:2].T


@right
def by_einsum(positions, rotation, scale):
    return np.einsum("jk,ik->ij", scale * rotation[:2], positions)


@mistake(
    "This rotates the opposite way. Points in rows are multiplied by the rotation's transpose."
)
def untransposed(positions, rotation, scale):
    return scale * (positions @ rotation)[:, :2]


@mistake("The scale is never applied.")
def unscaled(positions, rotation, scale):
    return (positions @ rotation.T)[:, :2]


@mistake("All three coordinates are returned. A camera keeps only the first two.")
def keeps_depth(positions, rotation, scale):
    return scale * positions @ rotation.T


@mistake("The slice keeps the first two points, not the first two coordinates of each.")
def slices_rows(positions, rotation, scale):
    return scale * (positions @ rotation.T)[:2]


@mistake("The result has a point in each column. Transpose it, to have a point in each row.")
def left_in_columns(positions, rotation, scale):
    return scale * (rotation @ positions.T)[:2]


@mistake("The depth is dropped before rotating. Rotate in three dimensions first.")
def flattens_first(positions, rotation, scale):
    return scale * positions[:, :2] @ rotation[:2, :2].T


@changes_argument
def scales_in_place(positions, rotation, scale):
    positions *= scale
    return positions @ rotation[:2].T


@reads_global
def films_the_ball(positions, rotation, scale):
    return scale * ball @ rotation[:2].T
