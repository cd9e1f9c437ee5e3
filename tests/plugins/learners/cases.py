"""Seeded training cases for the tests of learners, and ways to damage a fitted state."""

import numpy as np

from costfa.errors import ModelFileError
from costfa.plugin import Column, LearnContext, Saved


def context_of(values, labels, categories=None, **settings):
    """Wrap arrays for a learner. ``categories`` maps a column's position to its count of them."""
    values = np.array(values, float).reshape(len(labels), -1)
    values.flags.writeable = False
    sizes = categories or {}
    columns = tuple(
        Column(f"f{at}", tuple(f"v{code}" for code in range(sizes[at])) if at in sizes else None)
        for at in range(values.shape[1])
    )
    classes = tuple(f"c{label}" for label in range(max(labels) + 1))
    return LearnContext(
        values=values, labels=np.array(labels), columns=columns, classes=classes, **settings
    )


def mixed(n, k, *, missing=0.0, seed=0, **settings):
    """Three numeric features and two categorical ones, of which the last is noise."""
    random = np.random.RandomState(seed)  # its stream never changes
    labels = np.arange(n) % k
    angle = 2 * np.pi * labels / k
    values = np.column_stack(
        [
            np.round(1.5 * np.cos(angle) + random.normal(size=n), 2),
            np.round(15 * np.sin(angle) + 10 * random.normal(size=n) + 100),
            np.round(np.exp(random.normal(size=n) + labels % 2), 1),
            np.where(random.uniform(size=n) < 0.5, labels % 4, random.randint(4, size=n)),
            random.randint(3, size=n),
        ]
    )
    values[random.uniform(size=values.shape) < missing] = np.nan
    return context_of(values, labels, {3: 5, 4: 3}, **settings)


def damaged(state):
    """Yield copies of a state, each with one value spoilt."""
    if isinstance(state, dict):
        for key, value in state.items():
            yield {name: kept for name, kept in state.items() if name != key}
            yield from ({**state, key: spoilt} for spoilt in damaged(value))
    elif isinstance(state, list):
        yield from (state[:-1], state + state[:1], 3)
        for at, value in enumerate(state[:6]):
            yield from ([*state[:at], spoilt, *state[at + 1 :]] for spoilt in damaged(value))
    elif isinstance(state, np.ndarray):
        yield from (state[:-1], state[..., :0], state[None], state[::-1], state * 0, "text")
        fills = [np.nan, np.inf, -1.0, 1e308] if state.dtype.kind == "f" else [-2, -1, 1, 10**9]
        yield from (np.full(state.shape, fill) for fill in fills)
    elif isinstance(state, bytes):
        yield from (b"", b"[]", state[: len(state) // 2])
    else:
        yield from (None, -1, 0, 10**9, np.nan, "text")


def refuses(part, state, values):
    """Say whether a state is refused. One that is not must give probabilities."""
    try:
        predictor = part.restore(Saved(state))
        proba = predictor.predict_proba(values)
    except ModelFileError:
        return True
    assert_probabilities(proba, len(values))
    assert str(predictor)
    return False


def assert_probabilities(proba, n, k=None):
    assert proba.shape == (n, k or proba.shape[1])
    assert proba.dtype == np.float64
    assert (proba >= 0).all()
    np.testing.assert_allclose(proba.sum(axis=1), 1)
