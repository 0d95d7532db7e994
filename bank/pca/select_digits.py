import numpy as np

from eigenlab.course.bank import Example, mistake, right

RETURNS = ["images", "labels"]
LABELS = np.array([7, 2, 5, 7, 5, 2, 7, 5, 2])
GIVEN = {"images": np.arange(9.0)[:, None] + [0, 0.5], "labels": LABELS}
EXAMPLES = [
    Example("two fives and two sevens", {**GIVEN, "digits": [5, 7], "n": 2}),
    Example("digits that are not in increasing order", {**GIVEN, "digits": [7, 2, 5], "n": 1}),
]


@right
def by_masks(images, labels, digits, n):
    return np.vstack([images[labels == digit][:n] for digit in digits]), np.repeat(digits, n)


@right
def by_loop(images, labels, digits, n):
    chosen, chosen_labels = [], []
    for digit in digits:
        for image, label in zip(images, labels, strict=True):
            if label == digit and chosen_labels.count(digit) < n:
                chosen.append(image)
                chosen_labels.append(digit)
    return chosen, chosen_labels


@right
def by_stable_sort(images, labels, digits, n):
    order = np.argsort(labels, kind="stable")
    rows = order[(np.searchsorted(labels[order], digits)[:, None] + np.arange(n)).ravel()]
    return images.take(rows, axis=0), labels.take(rows).astype(float)


@mistake("The images stay in their original order. Group them by digit.")
def not_grouped(images, labels, digits, n):
    rows = np.sort(np.hstack([np.where(labels == digit)[0][:n] for digit in digits]))
    return images[rows], labels[rows]


@mistake("The groups come in increasing order of digit. Follow the order of `digits`.")
def sorted_digits(images, labels, digits, n):
    rows = np.hstack([np.where(labels == digit)[0][:n] for digit in sorted(digits)])
    return images[rows], labels[rows]


@mistake("This takes n images in all. Take n of each digit.")
def n_in_all(images, labels, digits, n):
    rows = np.where(np.isin(labels, digits))[0][:n]
    return images[rows], labels[rows]


@mistake(
    "Every image of each digit is taken. Keep only the first n. Note that np.where gives a tuple, "
    "whose first item holds the indices."
)
def ignores_n(images, labels, digits, n):
    rows = np.hstack([np.where(labels == digit)[0] for digit in digits])
    return images[rows], labels[rows]


@mistake("These are the last n of each digit. Take the first n.")
def last_n(images, labels, digits, n):
    rows = np.hstack([np.where(labels == digit)[0][-n:] for digit in digits])
    return images[rows], labels[rows]


@mistake("The digits are typed in as 5 and 7. Use the list that is given.")
def digits_typed_in(images, labels, digits, n):
    rows = np.hstack([np.where(labels == digit)[0][:n] for digit in (5, 7)])
    return images[rows], labels[rows]


@mistake(
    "The labels alternate, while the images are grouped. np.repeat groups; np.tile alternates."
)
def tiled_labels(images, labels, digits, n):
    return np.vstack([images[labels == digit][:n] for digit in digits]), np.tile(digits, n)


@mistake("The groups are stacked along a new axis. Join them into one array of rows.")
def stacked(images, labels, digits, n):
    rows = np.array([np.where(labels == digit)[0][:n] for digit in digits])
    return images[rows], labels[rows]
