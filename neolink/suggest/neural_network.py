"""The default scorer: a linear model plus one small hidden layer, trained on whole lists.

    z      = (sign(x) log2(1 + gain |x|) - centre) * spread     for each feature x, within +-6
    margin = w . z + b + outer . relu(inner z + bias)
    loss   = - sum over lists of weight * sum over its hits of log softmax(margins)[hit]

Adam minimises the loss plus an L2 penalty. The softmax over each source's candidates (the ListNet
loss) spends nothing on how many links a source gains, only on which ones. No scikit-learn estimator
offers it. The logarithm tames counts and walk probabilities, which span many orders of magnitude.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from neolink.runtime.kernels import kernel
from neolink.suggest.features.pair_features import Features

_BLOCK = 128  # rows that are scored together, within the fastest cache
_ROWS_PER_COPY = 1000  # that are scaled and turned at once, within the cache
_LISTS_PER_STEP = 32
_MOST_EPOCHS = 40  # Fewer examples do not gain from `least_steps`.
_FEWEST_STEPS = 100
_LEARNING_RATE = 0.01
_TYPICAL_INPUT = 3  # what a feature's median nonzero value becomes before the logarithm
_CLIP = 6  # standard deviations; a later graph's outliers must not swamp the sum


class Examples(NamedTuple):
    """Labelled lists. The pairs of one list follow one another."""

    features: Features
    hits: np.ndarray  # bool, for each pair
    lengths: np.ndarray  # of each list
    weights: np.ndarray  # of each list


class Hyperparameters(NamedTuple):
    units: int  # in the hidden layer
    penalty: float  # the precision of a prior on the linear weights, which data outweigh
    epochs: float
    least_steps: int
    hidden_penalty: float = 0.3  # as a share of `penalty`
    most_penalty_per_list: float = np.inf
    listwise: bool = True  # else each row has its own logistic loss


class Scaling(NamedTuple):
    """From features x to inputs z, as in the formula above."""

    gain: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> "Scaling":
        sample = np.ascontiguousarray(features[:, :: features.shape[1] // 5000 + 1], np.float32)
        sizes = np.sort(np.abs(sample))
        nonzero = np.count_nonzero(sizes > 1e-12, axis=1)
        typical = sizes[np.arange(len(sizes)), -1 - nonzero // 2]
        gain = _TYPICAL_INPUT / np.where(nonzero, np.maximum(typical, 1e-12), np.float32(1))
        # The bare logarithms, shrunk on the way so that they escape the clip.
        logs = cls(gain, 0 * gain, np.full_like(gain, 1 / 32)).apply(sample) * 32
        return cls(gain, logs.mean(axis=1), 1 / (logs.std(axis=1) + np.float32(0.1)))

    def apply(self, features: np.ndarray) -> np.ndarray:
        return _scaled(np.ascontiguousarray(features, np.float32), *self)


class Network(NamedTuple):
    """A `Scaling`, then the weights. All arrays are float32."""

    gain: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    inner: np.ndarray  # a row for each hidden unit, and last the linear model
    bias: np.ndarray
    outer: np.ndarray

    def margins(self, features: np.ndarray) -> np.ndarray:
        """A pair's margin is the same to the last bit whichever pairs are scored with it."""
        return _forward(self, Scaling(self.gain, self.centre, self.spread).apply(features))


def train(examples: Examples, settings: Hyperparameters, seed: int) -> Network:
    """Adam on minibatches of lists."""
    units = settings.units
    rng = np.random.default_rng(seed)
    features, hits, lengths, weights = examples
    scaling = Scaling.of(features.values)
    inputs = np.empty((len(hits), len(features.names)), np.float32)
    for start in range(0, len(inputs), _ROWS_PER_COPY):
        part = slice(start, start + _ROWS_PER_COPY)
        inputs[part] = scaling.apply(features.values[:, part]).T
    count, width = len(lengths), inputs.shape[1]
    # A row of `places` for each list, padded to the length of the longest.
    offsets = np.arange(lengths.max())
    padding = offsets >= lengths[:, None]
    places = np.where(padding, 0, (np.cumsum(lengths) - lengths)[:, None] + offsets)
    goals = ((hits[places] & ~padding) * weights[:, None]).astype(np.float32)
    decay = min(settings.penalty / count, settings.most_penalty_per_list) * _LISTS_PER_STEP

    flat = np.zeros((units + 1) * (width + 2), np.float32)
    inner, bias, outer = _views(flat, width)
    inner[:-1] = rng.normal(0, 0.5 / np.sqrt(width), (units, width))
    outer[:] = [*rng.normal(0, 0.05, units), 1]
    gradient, mean, square, shrink = np.zeros((4, len(flat)), np.float32)
    for decays in _views(shrink, width)[::2]:
        decays[:-1] = settings.hidden_penalty * decay
    _views(shrink, width)[0][-1] = decay
    inner_gradient, bias_gradient, outer_gradient = _views(gradient, width)
    per_epoch = count / _LISTS_PER_STEP
    least = min(settings.least_steps, max(_MOST_EPOCHS * per_epoch, _FEWEST_STEPS))
    steps = int(max(settings.epochs * per_epoch, least))
    for step in range(1, steps + 1):
        chosen = rng.integers(0, count, _LISTS_PER_STEP)
        rows, goal = inputs.take(places[chosen].ravel(), axis=0), goals[chosen]
        hidden = inner @ rows.T
        hidden += bias[:, None]
        np.maximum(hidden[:-1], 0, out=hidden[:-1])
        margins = np.where(padding[chosen], -np.inf, (outer @ hidden).reshape(goal.shape))
        if settings.listwise:
            expected = softmax(margins, 1) * goal.sum(1, keepdims=True)
        else:
            expected = expit(margins)
        error = (expected - goal).ravel()
        outer_gradient[:-1] = hidden[:-1] @ error
        _pass_back(hidden, outer, error)
        inner_gradient[:], bias_gradient[:] = hidden @ rows, hidden.sum(axis=1)
        total = gradient + shrink * flat
        mean += 0.1 * (total - mean)
        square += 0.01 * (total * total - square)
        rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        flat -= rate * mean / (np.sqrt(square) + 1e-8)
    return Network(*scaling, inner.copy(), bias.copy(), outer.copy())


def _views(flat: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three kinds of weight within one array, so that one update serves them all."""
    units = len(flat) // (width + 2)
    return flat[2 * units :].reshape(units, width), flat[:units], flat[units : 2 * units]


@kernel
def _pass_back(hidden: np.ndarray, outer: np.ndarray, error: np.ndarray) -> None:
    """Replace each unit's output by the loss's gradient at its input. The last unit is linear."""
    for unit, outputs in enumerate(hidden):
        weight, floor = outer[unit], np.float32(-np.inf if unit == len(hidden) - 1 else 0)
        for row in range(len(error)):
            outputs[row] = weight * error[row] * (outputs[row] > floor)


@kernel
def _scaled(
    features: np.ndarray, gain: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """The bits of a float, read as an integer, are its log2 joined by straight lines."""
    inputs = np.empty(features.shape, np.float32)
    grown = np.empty(features.shape[1], np.float32)
    bits = grown.view(np.int32)
    for feature in range(len(features)):
        values, scaled = features[feature], inputs[feature]
        own_gain, own_centre, own_spread = gain[feature], centre[feature], spread[feature]
        for row in range(len(grown)):
            grown[row] = np.float32(1) + abs(values[row]) * own_gain
        for row in range(len(grown)):
            log = np.float32(np.int32(bits[row] - (127 << 23))) * np.float32(2.0**-23)
            value = ((log if values[row] >= 0 else -log) - own_centre) * own_spread
            scaled[row] = min(max(value, np.float32(-_CLIP)), np.float32(_CLIP))
    return inputs


@kernel
def _forward(network: Network, inputs: np.ndarray) -> np.ndarray:
    margins = np.zeros(inputs.shape[1], np.float32)
    width = len(inputs)
    block = np.zeros((width + 3, _BLOCK), np.float32)
    weights = np.zeros(width + 3, np.float32)
    hidden = np.empty(_BLOCK, np.float32)
    for start in range(0, len(margins), _BLOCK):
        size = min(_BLOCK, len(margins) - start)
        for feature in range(width):
            for row in range(size):
                block[feature, row] = inputs[feature, np.uint64(start + row)]
        for unit in range(len(network.outer)):
            for feature in range(width):
                weights[feature] = network.inner[unit, feature]
            hidden[:] = network.bias[unit]
            for first in range(0, width, 4):  # Four at a time spares loads and stores.
                a, b, c, d = (
                    weights[first],
                    weights[first + 1],
                    weights[first + 2],
                    weights[first + 3],
                )
                at = np.uint64(first)
                for row in range(_BLOCK):
                    hidden[row] += (a * block[at, row] + b * block[at + np.uint64(1), row]) + (
                        c * block[at + np.uint64(2), row] + d * block[at + np.uint64(3), row]
                    )
            floor = np.float32(-np.inf if unit == len(network.outer) - 1 else 0)
            outer = network.outer[unit]
            for row in range(size):
                margins[np.uint64(start + row)] += outer * max(hidden[row], floor)
    return margins
