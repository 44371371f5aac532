"""MessageClassifier's half-lives, and where its blend starts."""

from typing import Any

from streamnb.engine.features.names import quoted
from streamnb.engine.kernels import settings
from streamnb.errors import BadSetting

MOST_HALF_LIVES = 4
# In the order of the terms in groups.pxd.
STARTING_WEIGHTS = (
    *(0.2, 0.6),  # words: the likelihood, and the strongest clue
    *(0.15, 0.35),  # pairs
    *(0.15, 0.25) * 2,  # pieces and shapes
    *(0.6, 0.3) * 2,  # categories and bands
    0.5,  # the prior
    0.3,  # the densities
    *(0.0, 0.0) * (MOST_HALF_LIVES - 1),  # shorter memories must earn their say
)
# No evidence is ever read backwards, as a burst of wrong labels would have it.
FLOORS = tuple(0.2 * weight for weight in STARTING_WEIGHTS)


def growths(half_life: Any) -> list[float]:
    """How much more each label weighs than the one before, for each half-life from the longest down."""
    half_lives = half_life if isinstance(half_life, tuple | list) else [half_life]
    rates = sorted({settings.growth(each) for each in half_lives})
    if not 1 <= len(rates) <= MOST_HALF_LIVES:
        raise BadSetting(f"half_life takes 1 to {MOST_HALF_LIVES} half-lives, not {quoted(half_life)}")
    return rates
