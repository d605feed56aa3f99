"""The compiled loops of :class:`AdaBoostForest`.

A tree is a heap: node i has the children 2i + 1 and 2i + 2. Each node has a feature (-1 at a
leaf), a threshold and a class. Features arrive as rows, ``columns[feature, sample]``, and are
sorted once for all trees.
"""

import numpy as np

from ..compiled import compiled

kernel = compiled(error_model="numpy")
# Numba checks a signed index for being negative at each use, which the inner loops cannot afford.
index = np.uint64


def as_columns(X: np.ndarray) -> np.ndarray:
    """``X.T`` in single precision, copied in strips that fit the processor's cache."""
    columns = np.empty(X.shape[::-1], np.float32)
    for start in range(0, len(X), 128):
        columns[:, start : start + 128] = X[start : start + 128].T
    return columns


def sort_orders(columns: np.ndarray) -> np.ndarray:
    """``columns.argsort()`` for float32, several times as fast.

    Widened to float64, a value has 29 spare bits, which carry its sample number through a sort.
    """
    orders = np.empty(columns.shape, np.uint32)
    for start in range(0, len(columns), 128):
        keys = columns[start : start + 128].astype(np.float64)
        bits = keys.view(np.int64)
        bits |= np.arange(columns.shape[1])
        keys.sort()
        orders[start : start + 128] = bits & (2**29 - 1)
    return orders


@kernel
def _uniform(state: np.ndarray) -> float:
    """The next number of a SplitMix64 stream. Each fit owns one, so threads cannot disturb it."""
    state[0] += index(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> index(30))) * index(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> index(27))) * index(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> index(31))) >> index(11)) * 2.0**-53


@kernel
def _bootstraps(weights: np.ndarray, n_trees: int, state: np.ndarray) -> np.ndarray:
    """For each tree, how often each sample comes up in n draws with the given probabilities."""
    n = len(weights)
    cumulative = np.cumsum(weights)
    cumulative[-1] = 1.0
    first_guess = np.searchsorted(cumulative, np.arange(4 * n) / (4 * n))
    counts = np.zeros((n_trees, n), np.int32)
    for tree in range(n_trees):
        for _ in range(n):
            draw = _uniform(state)
            sample = first_guess[index(draw * 4 * n)]
            while cumulative[index(sample)] < draw:
                sample += 1
            counts[tree, index(sample)] += 1
    return counts


@kernel
def _best_cut(
    values: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    best: float,
    present: np.ndarray,
    left: np.ndarray,
) -> tuple[float, float]:
    """The threshold on one feature with the least Gini impurity, if it beats ``best``.

    Least impurity is most purity: the sum over both sides of (squared class counts) / count.
    """
    n_present = index(0)
    for sample in order:
        present[n_present] = sample
        n_present += index(counts[sample] > 0)
    n_all = squares_all = 0
    for c in range(len(totals)):
        left[c] = 0
        n_all += totals[c]
        squares_all += totals[c] ** 2
    n_left = squares_left = overlap = 0
    threshold = 0.0
    for position in range(np.int64(n_present) - 1):
        sample = present[index(position)]
        c, count = y[sample], counts[sample]
        squares_left += count * (2 * left[c] + count)
        left[c] += count
        overlap += count * totals[c]
        n_left += count
        n_right = n_all - n_left
        purity = squares_left * n_right + (squares_all - 2 * overlap + squares_left) * n_left
        if purity > best * (n_left * n_right):
            below, above = np.float64(values[sample]), np.float64(values[present[position + 1]])
            if below < above:
                best = purity / (n_left * n_right) * (1 + 1e-12)
                threshold = (below + above) / 2
    return best, threshold


@kernel
def _may_beat(
    order: np.ndarray, tallies: np.ndarray, totals: np.ndarray, best: float, sums: np.ndarray
) -> bool:
    """For two classes, whether any cut of a feature could beat ``best``. Few can.

    A tally holds a sample's count in its low half, and again in its high half if it is of class 1.
    Without branches, this is several times as quick as ``_best_cut``.
    """
    running = 0
    for position, sample in enumerate(order):
        running += tallies[sample]
        sums[position] = running
    n, ones = float(totals[0] + totals[1]), float(totals[1])
    bar = (best * (1 - 1e-9) * n - totals[0] ** 2 - ones**2) / 2
    hopeful = False
    for position in range(len(sums)):
        n_left, ones_left = float(np.int32(sums[position])), float(np.int32(sums[position] >> 32))
        hopeful |= (ones_left * n - n_left * ones) ** 2 > bar * n_left * (n - n_left)
    return hopeful


@kernel
def _grow_forest(
    columns: np.ndarray,
    orders: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    bootstraps: np.ndarray,
    state: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
) -> None:
    p, n = columns.shape
    n_nodes = features.shape[1]
    deck, to_try = np.arange(p), max(1, int(np.sqrt(p)))
    node_of, counts = np.empty(n, np.int32), np.empty(n, np.int32)
    totals, left = np.empty(n_classes, np.int64), np.empty(n_classes, np.int64)
    present = np.empty(n + 1, orders.dtype)
    tallies, sums = np.empty(n, np.int64), np.empty(n, np.int64)
    for tree, drawn in enumerate(bootstraps):
        node_of[:] = 0
        for node in range(n_nodes):
            if node and features[tree, (node - 1) // 2] < 0:
                continue
            for i in range(n):
                counts[i] = drawn[i] * (node_of[i] == node)
                tallies[i] = counts[i] + (np.int64(counts[i] * (y[i] == 1)) << 32)
            for c in range(n_classes):
                total = 0
                for i in range(n):
                    total += counts[i] * (y[i] == c)
                totals[c] = total
            classes[tree, node] = totals.argmax()
            if 2 * node + 1 >= n_nodes or totals.max() == totals.sum():
                continue
            best = 0.0
            for tried in range(p):
                if tried >= to_try and best > 0:  # Go on while all that were tried are constant.
                    break
                pick = tried + int(_uniform(state) * (p - tried))
                feature = deck[pick]
                deck[pick], deck[tried] = deck[tried], feature
                order = orders[feature]
                screened = n_classes == 2 and tried > 3 and best > 0  # The first few often win.
                if screened and not _may_beat(order, tallies, totals, best, sums):
                    continue
                purity, threshold = _best_cut(
                    columns[feature], order, y, counts, totals, best, present, left
                )
                if purity > best:
                    best, features[tree, node], thresholds[tree, node] = purity, feature, threshold
            if best > 0:
                values, threshold = columns[features[tree, node]], thresholds[tree, node]
                for i in range(n):
                    child = 2 * node + 1 + (values[i] > threshold)
                    node_of[i] = child if node_of[i] == node else node_of[i]


@kernel
def vote(
    columns: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """How many of one forest's trees give each sample each class."""
    votes = np.zeros((columns.shape[1], n_classes))
    for tree in range(len(features)):
        feature, threshold, leaf_class = features[tree], thresholds[tree], classes[tree]
        for i in range(columns.shape[1]):
            node = index(0)
            while feature[node] >= 0:
                goes_right = columns[index(feature[node]), i] > threshold[node]
                node = index(2) * node + index(1) + index(goes_right)
            votes[i, leaf_class[node]] += 1
    return votes


@kernel
def boost(
    columns: np.ndarray,
    orders: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    shape: tuple[int, int, int],
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Algorithm 3, for trees of ``shape`` (rounds, trees, nodes).

    Gives the features, thresholds and classes of the nodes, and each round's error and say.
    """
    features, thresholds = np.full(shape, -1, np.int32), np.zeros(shape)
    classes = np.zeros(shape, np.uint32)
    errors, says = np.zeros(shape[0]), np.ones(shape[0])
    state = np.full(1, seed, index)
    weights = np.full(len(y), 1 / len(y))
    used = 0
    for r in range(shape[0]):
        forest = features[r], thresholds[r], classes[r]
        bootstraps = _bootstraps(weights, shape[1], state)
        _grow_forest(columns, orders, y, n_classes, bootstraps, state, *forest)
        votes = vote(columns, *forest, n_classes)
        wrong = np.array([votes[i].argmax() != y[i] for i in range(len(y))])
        errors[r] = error = weights[wrong].sum()
        if error == 0 or error >= 1 - 1 / n_classes - 1e-12:
            used = max(used, 1)
            break
        used += 1
        says[r] = np.log((n_classes - 1) * (1 - error) / error) / 2
        weights *= np.where(wrong, np.exp(says[r]), np.exp(-says[r]))
        weights /= weights.sum()
    return features[:used], thresholds[:used], classes[:used], errors[:used], says[:used]


@kernel
def weigh_votes(
    columns: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
    says: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """Each class's share of the forests' say, or of the trees' votes if there is one forest."""
    shares = np.zeros((columns.shape[1], n_classes))
    for r, say in enumerate(says):
        votes = vote(columns, features[r], thresholds[r], classes[r], n_classes)
        if len(says) == 1:
            return votes / features.shape[1]
        for i in range(len(votes)):
            shares[i, votes[i].argmax()] += say
    return shares / says.sum()
