"""Which training cases get the next feature."""

from collections.abc import Sequence

import attrs
import numpy as np

from costfa.plugin import Mask, SelectContext


@attrs.frozen
class Unsure:
    """The cases whose confidence is below the threshold."""

    def select(self, context: SelectContext, /) -> Mask:
        return np.asarray(context.proba.max(axis=1) < context.threshold)


@attrs.frozen
class Misclassified:
    """The cases whose likeliest class is not their own."""

    def select(self, context: SelectContext, /) -> Mask:
        return np.asarray(context.proba.argmax(axis=1) != context.labels)


@attrs.frozen
class Everyone:
    """Every case."""

    def select(self, context: SelectContext, /) -> Mask:
        return np.ones(len(context.labels), bool)


@attrs.frozen
class Random:
    """Cases drawn at random.

    Parameters
    ----------
    sizes : list of int, optional
        The number of cases in each stage after the first. The default is as many as are unsure.
    """

    sizes: Sequence[int] | None = None

    def __attrs_post_init__(self) -> None:
        sizes = () if self.sizes is None else self.sizes
        if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
            raise ValueError(f"'sizes' must hold whole numbers, at least 0: {self.sizes}")

    def select(self, context: SelectContext, /) -> Mask:
        if self.sizes is None:
            size = int(Unsure().select(context).sum())
        else:
            size = self.sizes[context.stage] if context.stage < len(self.sizes) else 0
        turn = np.random.default_rng([context.seed, context.stage]).permutation(len(context.labels))
        # A draw of one class would end the cascade early, so it takes the next case of another.
        other = int((context.labels[turn] != context.labels[turn[0]]).argmax())
        if 1 < size <= other:
            turn[[size - 1, other]] = turn[[other, size - 1]]
        chosen = np.zeros(len(turn), bool)
        chosen[turn[:size]] = True
        return chosen
