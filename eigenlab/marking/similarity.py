"""Put like answers next to each other. This orders them, and never marks one."""

from collections import defaultdict

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances

# Clustering takes memory in the square of the count, so a larger class is ordered in batches.
_BATCH = 3000


def by_similarity(texts: dict[str, str]) -> list[str]:
    """The keys, in the order of the leaves of a tree that joins the nearest texts first."""
    owners = defaultdict(list)
    for key, text in texts.items():
        owners[text].append(key)
    distinct = sorted(owners)
    batches = (distinct[start : start + _BATCH] for start in range(0, len(distinct), _BATCH))
    return [key for batch in batches for text in _ordered(batch) for key in owners[text]]


def _ordered(texts: list[str]) -> list[str]:
    if len(texts) < 3:
        return texts
    words = TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 2), sublinear_tf=True)
    distances = cosine_distances(words.fit_transform(texts).astype(np.float32))
    return [texts[i] for i in leaves_list(linkage(squareform(distances, checks=False), "average"))]
