"""Extra training cases: mixtures of neighbours, labelled by the learner.

This is a variant of MUNGE (Bucila, Caruana and Niculescu-Mizil 2006), with several neighbours and
no noise. It passes the learner's smoothness on to the network, which would otherwise memorise a
small table.
"""

import attrs
import numpy as np

from costfa.plugin import Floats, Indices, Model
from costfa_plugins.adaptive import tuning
from costfa_plugins.adaptive.encoding import Codes, Encoder


@attrs.frozen(eq=False)
class Examples:
    """What the network is fitted on: codes, the classes' shares, and chances to be drawn."""

    codes: Codes
    targets: Floats
    chances: Floats


def examples(
    encoder: Encoder,
    values: Floats,
    labels: Indices,
    weights: Floats,
    teacher: Model,
    held_out: Floats,
    rng: np.random.Generator,
) -> Examples:
    """Return the real cases, and mixtures of them.

    ``held_out`` has the teacher's probabilities for cases that it has not seen. The noisier the
    labels, the more say the mixtures get, unless they are far more doubtful than real cases.
    """
    codes, k = encoder.encode(values), len(teacher.prior)
    count = min(tuning.MIXTURES_A_CASE * len(values), tuning.MOST_MIXTURES)
    first = rng.choice(len(values), count, p=weights / weights.sum())
    near = _neighbours(codes, rng)
    second = near[first, rng.integers(near.shape[1], size=count)]
    mixed = np.where(rng.random((count, values.shape[1])) < 0.5, values[first], values[second])
    taught = teacher.predict_proba(mixed)
    prior, real, made_up = (
        1 - (p**2).sum(axis=-1).mean() + 1e-9 for p in (teacher.prior, held_out, taught)
    )
    share = float(np.interp(real / prior, tuning.NOISES, tuning.MIXTURE_SHARES))
    share *= min(1, tuning.DOUBT_ALLOWED * real / made_up) ** 2
    share *= min(1, 2 * count / len(values) / tuning.MIXTURES_A_CASE)
    return Examples(
        np.vstack([codes, encoder.encode(mixed)]),
        np.vstack([labels[:, None] == np.arange(k), taught], dtype=np.float32),
        np.append((1 - share) * weights / weights.sum(), np.full(count, share / count)),
    )


def _neighbours(codes: Codes, rng: np.random.Generator) -> Indices:
    """Return each case's nearest cases within a random block, which keeps the time linear."""
    count = min(tuning.NEIGHBOURS, max(len(codes) // 10, 1))
    near = np.empty((len(codes), count), np.intp)
    for block in np.array_split(
        rng.permutation(len(codes)), -(-len(codes) // tuning.NEIGHBOURHOOD)
    ):
        points = codes[block].astype(np.float32)
        distances = (points**2).sum(axis=1) / 2 - points @ points.T
        np.fill_diagonal(distances, np.inf)
        near[block] = block[np.argpartition(distances, count - 1, axis=1)[:, :count]]
    return near
