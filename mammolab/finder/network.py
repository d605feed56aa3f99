"""A small neural network on a candidate's rays, in NumPy.

Every ray goes through the same layers, and the rays are then pooled. So turning or mirroring a
mass changes nothing, and a thousand masses are enough to learn from.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from .rays import ANGLES, N_CHANNELS, N_CONTEXT, REACHES

Weights = list[np.ndarray]
BATCH = 128
N_SEGMENTS = len(REACHES) // 2 - 1  # Overlapping runs of four readings along a ray.
SHAPES = [
    (4 * N_CHANNELS, 16),
    (2 * 16 * N_SEGMENTS, 48),
    (3 * 48, 48),
    (2 * 48 + N_CONTEXT, 64),
    (64, 2),
]


def _neighbours(distance: int) -> np.ndarray:
    same = np.eye(len(ANGLES), dtype=np.float32)
    return (np.roll(same, distance, 0) + np.roll(same, -distance, 0)) / 2


# Beside itself, a ray sees its neighbours, and in the next layer those further off and all rays.
MIXES = [[_neighbours(1)], [_neighbours(2), np.full((len(ANGLES),) * 2, 1 / len(ANGLES), "f4")]]


def _forward(
    weights: Weights, rays: np.ndarray, context: np.ndarray, dropout_mask: np.ndarray | float = 1.0
) -> tuple[np.ndarray, Callable[[np.ndarray], Weights]]:
    """The outputs, and a function from their gradient to that of the weights."""
    n = len(rays)
    inputs = list[np.ndarray]()
    outputs = list[np.ndarray]()

    def layer(values: np.ndarray) -> np.ndarray:
        matrix, bias = weights[2 * len(inputs) :][:2]
        inputs.append(values.reshape(-1, len(matrix)))
        outputs.append(inputs[-1] @ matrix + bias)
        return outputs[-1] if len(inputs) == len(SHAPES) else outputs[-1].clip(0, out=outputs[-1])

    pairs = rays.reshape(n, len(ANGLES), N_SEGMENTS + 1, -1)
    hidden = layer(np.concatenate([pairs[:, :, :-1], pairs[:, :, 1:]], axis=3))
    hidden = hidden.reshape(n, len(ANGLES), -1)
    for mixes in MIXES:
        hidden = layer(np.concatenate([hidden, *(mix @ hidden for mix in mixes)], axis=2))
        hidden = hidden.reshape(n, len(ANGLES), -1)
    highest = hidden.max(axis=1)
    result = layer(layer(np.hstack([hidden.mean(axis=1), highest, context]) * dropout_mask))

    def backward(gradient: np.ndarray) -> Weights:
        found: Weights = []

        def back(gradient: np.ndarray) -> np.ndarray:
            number = len(SHAPES) - 1 - len(found) // 2
            gradient = gradient.reshape(outputs[number].shape)
            if found:
                gradient = gradient * (outputs[number] > 0)
            found[:0] = inputs[number].T @ gradient, np.ones(len(gradient), "f4") @ gradient
            return gradient @ weights[2 * number].T if number else gradient

        width = hidden.shape[2]
        of_mean, of_max, _ = np.hsplit(back(back(gradient)) * dropout_mask, [width, 2 * width])
        gradient = of_mean[:, None] / len(ANGLES) + of_max[:, None] * (hidden == highest[:, None])
        for mixes in reversed(MIXES):
            own, *others = np.dsplit(back(gradient).reshape(n, len(ANGLES), -1), len(mixes) + 1)
            gradient = own + sum(mix @ part for mix, part in zip(mixes, others))
        back(gradient)
        return found

    return result, backward


def predict(weights: Weights, rays: np.ndarray, context: np.ndarray) -> np.ndarray:
    """For each candidate, the log odds that it is a mass, and the log of its relative size."""
    return _forward(weights, rays.astype(np.float32), context)[0]


def initial_weights(random: np.random.Generator) -> Weights:
    """A matrix and a bias for each layer."""
    layers = [(random.uniform(-1, 1, s) / np.sqrt(s[0]), np.zeros(s[1])) for s in SHAPES]
    return [array.astype(np.float32) for layer in layers for array in layer]


def train(
    rays: np.ndarray,
    context: np.ndarray,
    sizes: np.ndarray,
    masses: np.ndarray,
    others: np.ndarray,
    n_epochs: int,
    random: np.random.Generator,
) -> Weights:
    """Fit by AdamW. ``masses`` and ``others`` are row numbers, and ``sizes`` the masses' targets.

    An epoch takes each mass and four others, drawn mostly from those that were mistaken before.
    """
    weights = initial_weights(random)
    is_mass = np.isin(np.arange(len(rays)), masses)
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    probability = np.full(len(rays), 0.3)
    n_batches = -(-5 * len(masses) // BATCH)

    def noise(*shape: int) -> np.ndarray:
        return 0.3 * random.standard_normal(shape, np.float32)

    for step in range(n_steps := n_epochs * n_batches):
        if step % n_batches == 0:
            odds = probability[others] + 0.05
            drawn = random.choice(others, 4 * len(masses), p=odds / odds.sum())
            batches = np.array_split(random.permutation(np.r_[masses, drawn]), n_batches)
        n = len(rows := batches[step % n_batches])
        reaches = (np.arange(len(REACHES)) + random.integers(-1, 2)).clip(0, len(REACHES) - 1)
        seen = rays[rows].take(reaches, axis=2) * (1 + noise(n, 1, 1, N_CHANNELS))
        dropout_mask = (random.random((n, SHAPES[3][0])) > 0.2) / np.float32(0.8)
        output, backward = _forward(
            weights, seen, context[rows] + noise(n, N_CONTEXT), dropout_mask
        )
        probability[rows] = expit(output[:, 0])
        too_large = np.sign(output[:, 1] - sizes[rows]) * is_mass[rows]
        errors = (
            np.column_stack([probability[rows] - is_mass[rows], too_large]).astype(np.float32) / n
        )
        rate = float(4e-3 * np.sin(np.pi * ((step + 1) / (n_steps + 1)) ** 0.6) ** 2)
        for weight, mean, square, gradient in zip(weights, means, squares, backward(errors)):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * (mean / (np.sqrt(square) + 1e-8) + 0.1 * weight)
    return weights
