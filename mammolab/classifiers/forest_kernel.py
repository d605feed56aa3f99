"""The compiled loops of :class:`AdaBoostForest`.

A tree is a heap: node i has the children 2i + 1 and 2i + 2. Each node has a feature (-1 at a
leaf), a threshold and a class. ``X`` is in single precision, and each of its features is sorted
once for all trees.

The loops are written out and their arrays are made in Python, because Numba takes seconds to
compile NumPy's functions, and a new install would wait for that.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..compiled import compiled

# No kernel makes an array, so Numba's counting of references (_nrt) would only cost time.
kernel = partial(compiled, error_model="numpy", _nrt=False)
# Only kernels may call these: they have no entry from Python, and so compile sooner.
inner = partial(kernel, no_cpython_wrapper=True)
# Numba checks a signed index for being negative at each use, which the inner loops cannot afford.
index = np.uint64
STEP = np.uint64(0x9E3779B97F4A7C15)  # From one state of SplitMix64 to the next.
ROUNDING = 1e-5  # More than the relative error of a purity in single precision.


class Workspace(NamedTuple):
    """The arrays that one fit works in."""

    weights: np.ndarray  # Each sample's boosting weight.
    votes: np.ndarray  # By round, sample and class.
    wrong: np.ndarray  # The samples that the last forest misclassified.
    cumulative: np.ndarray  # The running sum of the weights.
    first_guess: np.ndarray  # For evenly spaced draws, the sample that they pick.
    draws: np.ndarray  # One bootstrap's random numbers.
    bootstraps: np.ndarray  # How often each tree drew each sample.
    feature_order: np.ndarray  # The features, shuffled as they are tried.
    bounds: np.ndarray  # The most purity that each tried feature could give.
    node_of: np.ndarray  # The node that each sample has reached.
    counts: np.ndarray  # How often each sample is in the current node.
    totals: np.ndarray  # The node's count of each class.
    tallies: np.ndarray  # See _purity_bound.
    sums: np.ndarray  # The running sum of the tallies in a feature's order.
    present: np.ndarray  # The node's samples in a feature's order.
    left: np.ndarray  # Each class's count to the left of a cut.


def sort_orders(X: np.ndarray) -> np.ndarray:
    """``X.T.argsort()`` for float32, several times as fast.

    Widened to float64, a value has 29 spare bits, which carry its sample number through a sort.
    """
    n, p = X.shape
    orders = np.empty((p, n), np.uint16 if n <= 2**16 else np.uint32)
    for start in range(0, p, 64):  # A strip stays in the processor's cache.
        keys = X[:, start : start + 64].T.astype(np.float64, order="C")
        bits = keys.view(np.int64)
        bits |= np.arange(n)
        keys.sort()
        orders[start : start + 64] = bits if n <= 2**16 else bits & (2**29 - 1)
    return orders


@inner()
def _uniform(state: np.uint64) -> float:
    """SplitMix64's random number, from 0 up to 1, for a state."""
    bits = (state ^ (state >> index(30))) * index(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> index(27))) * index(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> index(31))) >> index(11)) * 2.0**-53


@inner()
def _bootstraps(
    weights: np.ndarray,
    stream: np.ndarray,
    cumulative: np.ndarray,
    first_guess: np.ndarray,
    draws: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count, for each tree, how often each sample comes up in n draws with these probabilities."""
    n_trees, n = counts.shape
    n_guesses, running = len(first_guess), 0.0
    guess = 0
    for i in range(n):
        running = running + weights[i] if i < n - 1 else 1.0
        cumulative[i] = running
        while guess < n_guesses and guess <= running * n_guesses:
            first_guess[index(guess)] = i
            guess += 1
    state = stream[0]
    for tree in range(n_trees):
        for i in range(n):
            counts[tree, i] = 0
            state += STEP
            draws[i] = _uniform(state)
        for i in range(n):
            draw = draws[i]
            sample = index(first_guess[np.uint32(draw * n_guesses)])
            sample += index(cumulative[sample] < draw)  # Most often enough, and without a branch.
            while cumulative[sample] < draw:
                sample += index(1)
            counts[tree, sample] += 1
    stream[0] = state


@inner()
def _best_cut(
    X: np.ndarray,
    orders: np.ndarray,
    feature: int,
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
    for position in range(len(y)):
        sample = orders[feature, position]
        present[n_present] = sample
        n_present += index(counts[sample] > 0)
    n_all = squares_all = 0
    for c in range(len(totals)):
        left[c] = 0
        n_all += totals[c]
        squares_all += totals[c] * totals[c]
    n_left = squares_left = overlap = 0
    threshold = 0.0
    for position in range(np.int64(n_present) - 1):
        sample = present[position]
        c, count = y[sample], counts[sample]
        squares_left += count * (2 * left[c] + count)
        left[c] += count
        overlap += count * totals[c]
        n_left += count
        n_right = n_all - n_left
        purity = squares_left * n_right + (squares_all - 2 * overlap + squares_left) * n_left
        if purity > best * (n_left * n_right):
            below, above = X[sample, feature], X[present[position + 1], feature]
            if below < above:
                best = purity / (n_left * n_right) * (1 + 1e-12)
                threshold = (np.float64(below) + np.float64(above)) / 2
    return best, threshold


@inner(fastmath=True)
def _purity_bound(
    orders: np.ndarray, feature: int, tallies: np.ndarray, totals: np.ndarray, sums: np.ndarray
) -> float:
    """An upper bound on a feature's purity. For two classes and no equal values, it is tight.

    A tally holds a sample's count in its low half, and again in its high half if it is of class 1.
    Without branches and in single precision, this is several times as quick as ``_best_cut``.
    """
    if len(totals) > 2:
        return np.inf
    running = 0
    for position in range(len(tallies)):
        running += tallies[orders[feature, position]]
        sums[position] = running
    n, ones = totals[0] + totals[1], totals[1]
    most = np.int32(0)
    for position in range(len(sums)):
        n_left, ones_left = sums[position] & 0xFFFFFFFF, sums[position] >> 32
        excess = np.float32(ones_left * n - n_left * ones)
        size = np.float32(n_left)
        gain = excess * excess / (size * (np.float32(n) - size) + np.float32(1e-9))
        # Positive floats rank as their bits do, and only a maximum of integers is vectorised.
        bits = np.float32(gain).view(np.int32)
        most = bits if bits > most else most
    best_gain = np.float64(np.int32(most).view(np.float32))
    return (totals[0] * totals[0] + ones * ones + 2 * best_gain) / n * (1 + ROUNDING)


@inner()
def _grow_tree(
    X: np.ndarray,
    orders: np.ndarray,
    y: np.ndarray,
    drawn: np.ndarray,
    tree: tuple[np.ndarray, np.ndarray, np.ndarray],
    stream: np.ndarray,
    work: Workspace,
) -> None:
    """Fill in a tree from one bootstrap, and leave each sample's leaf in ``work.node_of``."""
    n, p = X.shape
    features, thresholds, classes = tree
    node_of, counts, totals, feature_order = (
        work.node_of,
        work.counts,
        work.totals,
        work.feature_order,
    )
    tallies, bounds = work.tallies, work.bounds
    for i in range(n):
        node_of[i] = 0
    for node in range(len(features)):
        if node and features[(node - 1) >> 1] < 0:
            continue
        for i in range(n):
            counts[i] = drawn[i] * (node_of[i] == node)
        size = largest = 0
        for c in range(len(totals)):
            total = 0
            for i in range(n):
                total += counts[i] * (y[i] == c)
            totals[c] = total
            size += total
            if total > largest:
                largest, classes[node] = total, c
        if 2 * node + 1 >= len(features) or largest == size:
            continue
        for i in range(n):
            tallies[i] = counts[i] + (np.int64(counts[i] * y[i]) << 32)

        start, stop = np.int64(0), np.int64(math.sqrt(p))
        while features[node] < 0 and start < p:  # Go on while all that were tried are constant.
            highest = 0.0
            for j in range(start, stop):
                stream[0] += STEP
                pick = j + np.int64(_uniform(stream[0]) * (p - j))
                feature_order[pick], feature_order[j] = feature_order[j], feature_order[pick]
                bounds[j] = _purity_bound(orders, feature_order[j], tallies, totals, work.sums)
                highest = bounds[j] if bounds[j] > highest else highest
            # Unless equal values are in the way, the highest bound is reached, and rules out most.
            for best in (highest * (1 - 2 * ROUNDING), 0.0):
                for j in range(start, stop):
                    if bounds[j] > best:
                        purity, threshold = _best_cut(
                            X,
                            orders,
                            feature_order[j],
                            y,
                            counts,
                            totals,
                            best,
                            work.present,
                            work.left,
                        )
                        if purity > best:
                            best, features[node], thresholds[node] = (
                                purity,
                                feature_order[j],
                                threshold,
                            )
                if features[node] >= 0:
                    break
            start, stop = stop, stop + 1

        feature, threshold = features[node], thresholds[node]
        if feature >= 0:
            for i in range(n):
                child = 2 * node + 1 + (X[i, index(feature)] > threshold)
                node_of[i] = child if node_of[i] == node else node_of[i]


@kernel()
def _boost(
    X: np.ndarray,
    orders: np.ndarray,
    y: np.ndarray,
    fitted: tuple[np.ndarray, ...],
    stream: np.ndarray,
    arrays: tuple[np.ndarray, ...],
) -> int:
    """Fill in ``fitted``, and give the number of rounds used."""
    features, thresholds, classes, errors, says = fitted
    work = Workspace(*arrays)  # Python hands over a plain tuple much faster than a named one.
    weights, votes, bootstraps, wrong = work.weights, work.votes, work.bootstraps, work.wrong
    n_rounds, n, n_classes = votes.shape
    for r in range(n_rounds):
        _bootstraps(weights, stream, work.cumulative, work.first_guess, work.draws, bootstraps)
        for j in range(len(work.feature_order)):
            work.feature_order[j] = j
        for t in range(len(bootstraps)):
            tree = features[r, t], thresholds[r, t], classes[r, t]
            _grow_tree(X, orders, y, bootstraps[t], tree, stream, work)
            for i in range(n):
                votes[r, i, classes[r, t, work.node_of[i]]] += 1
        error = 0.0
        for i in range(n):
            winner = 0
            for c in range(n_classes):
                winner = c if votes[r, i, c] > votes[r, i, winner] else winner
            wrong[i] = winner != y[i]
            error += weights[i] * wrong[i]
        errors[r] = error
        if error == 0 or error >= 1 - 1 / n_classes - 1e-12:
            return r if r else 1
        says[r] = math.log((n_classes - 1) * (1 - error) / error) / 2
        up = math.exp(says[r])
        down = math.exp(-says[r])
        total = 0.0
        for i in range(n):
            weights[i] *= up if wrong[i] else down
            total += weights[i]
        for i in range(n):
            weights[i] /= total
    return n_rounds


def boost(
    X: np.ndarray, y: np.ndarray, n_classes: int, shape: tuple[int, int, int], seed: int
) -> tuple[np.ndarray, ...]:
    """Algorithm 3, for trees of ``shape`` (rounds, trees, nodes).

    Gives the features, thresholds and classes of the nodes, and each round's error and say.
    """
    (n, p), (n_rounds, n_trees, _) = X.shape, shape
    trees = np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape, np.uint32)
    fitted = *trees, np.zeros(n_rounds), np.ones(n_rounds)
    work = Workspace(
        weights=np.full(n, 1 / n),
        votes=np.zeros((n_rounds, n, n_classes), np.int32),
        wrong=np.empty(n, bool),
        cumulative=np.empty(n),
        first_guess=np.empty(4 * n, np.uint32),
        draws=np.empty(n),
        bootstraps=np.empty((n_trees, n), np.int32),
        feature_order=np.empty(p, np.uint32),
        bounds=np.empty(p),
        node_of=np.empty(n, np.uint32),
        counts=np.empty(n, np.int32),
        totals=np.empty(n_classes, np.int64),
        tallies=np.empty(n, np.int64),
        sums=np.zeros(n + -n % 64, np.int64),  # Padded, so that vector instructions do it all.
        present=np.empty(n + 1, np.uint32),
        left=np.empty(n_classes, np.int64),
    )
    # Each fit owns its random stream, so threads cannot disturb it.
    stream = np.array([seed % 2**64], np.uint64)
    used = _boost(X, sort_orders(X), y.astype(np.uint32), fitted, stream, tuple(work))
    return tuple(part[:used] for part in fitted)


@kernel()
def _count_votes(
    X: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add each tree's vote to ``votes[round, sample, class]``."""
    for r in range(len(features)):
        for t in range(features.shape[1]):
            for i in range(len(X)):
                node = index(0)
                while features[r, t, node] >= 0:
                    goes_right = X[i, index(features[r, t, node])] > thresholds[r, t, node]
                    node = index(2) * node + index(1) + index(goes_right)
                votes[r, i, classes[r, t, node]] += 1


def weigh_votes(
    X: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
    says: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    """Each class's share of the forests' say, or of the trees' votes if there is one forest."""
    votes = np.zeros((len(says), len(X), n_classes), np.int32)
    _count_votes(X, features, thresholds, classes, votes)
    if len(says) == 1:
        return votes[0] / features.shape[1]
    chosen = votes.argmax(axis=2)[..., None] == np.arange(n_classes)
    # Both sums run in order, so that a unanimous vote gives exactly 1.
    return (chosen * says[:, None, None]).sum(axis=0) / says.cumsum()[-1]
