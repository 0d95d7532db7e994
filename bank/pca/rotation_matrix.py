import numpy as np
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from eigenlab.course.bank import Example, changes_argument, mistake, right

EXAMPLES = [
    Example("a unit axis", {"axis": np.array([0.0, 0.6, 0.8]), "angle": 0.5}),
    Example("an axis that is not a unit vector", {"axis": np.array([2.0, -3, 6]), "angle": -2.0}),
    Example("more than half a turn", {"axis": np.array([-0.1, 0.2, 0.2]), "angle": 4.0}),
]


@right
def library(axis, angle):
    return Rotation.from_rotvec(angle * axis / np.linalg.norm(axis)).as_matrix()


@right
def exponential(axis, angle):
    return expm(np.cross(np.eye(3), axis / np.sqrt(axis @ axis) * angle))


@right
def quaternion_as_lists(axis, angle):
    w = np.cos(angle / 2)
    x, y, z = np.sin(angle / 2) * axis / (np.linalg.norm(axis) + 1e-12)
    return [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]


@mistake("The axis is not scaled to length 1, which Rodrigues' formula assumes.")
def unnormalised(axis, angle):
    K = np.cross(np.eye(3), axis)
    return np.eye(3) + np.sin(angle) * K + (1 - np.cos(angle)) * K @ K


@mistake("This turns the other way. K is transposed, or a sign in it or before it is flipped.")
def left_handed(axis, angle):
    K = np.cross(axis / np.linalg.norm(axis), np.eye(3))
    return np.eye(3) + np.sin(angle) * K + (1 - np.cos(angle)) * K @ K


@mistake("K is squared entry by entry. K² is a matrix product.")
def entrywise_square(axis, angle):
    K = np.cross(np.eye(3), axis / np.linalg.norm(axis))
    return np.eye(3) + np.sin(angle) * K + (1 - np.cos(angle)) * K**2


@mistake("The angle is treated as degrees. It is in radians already.")
def degrees(axis, angle):
    return Rotation.from_rotvec(np.radians(angle) * axis / np.linalg.norm(axis)).as_matrix()


@mistake("The first term adds 1 to every entry. It should be the identity matrix.")
def one_for_identity(axis, angle):
    K = np.cross(np.eye(3), axis / np.linalg.norm(axis))
    return 1 + np.sin(angle) * K + (1 - np.cos(angle)) * K @ K


@mistake("The sine and the cosine have changed places.")
def sine_for_cosine(axis, angle):
    K = np.cross(np.eye(3), axis / np.linalg.norm(axis))
    return np.eye(3) + np.cos(angle) * K + (1 - np.sin(angle)) * K @ K


@changes_argument
def normalises_in_place(axis, angle):
    axis /= np.linalg.norm(axis)
    return Rotation.from_rotvec(angle * axis).as_matrix()
