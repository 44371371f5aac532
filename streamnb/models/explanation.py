"""Why a message got its prediction."""

from typing import Any, NamedTuple


class Explanation(NamedTuple):
    """For each label, `baseline` and the contributions in `features` add up to its score.

    The probabilities are the softmax of the scores. Features that the model does not know are not listed.
    """

    prediction: Any
    probabilities: dict[Any, float]
    baseline: dict[Any, float]
    features: dict[Any, dict[Any, float]]

    @property
    def scores(self) -> dict[Any, float]:
        return {
            label: start + sum(contributions[label] for contributions in self.features.values())
            for label, start in self.baseline.items()
        }

    def top(self, n: int = 5) -> list[tuple[Any, float]]:
        """The features that weigh most, for (+) or against (-) the prediction over the runner-up."""
        scores = self.scores
        rivals = [label for label in scores if label != self.prediction]
        if not rivals:
            return []
        runner_up = max(rivals, key=scores.__getitem__)
        margins = [
            (name, by_label[self.prediction] - by_label[runner_up])
            for name, by_label in self.features.items()
        ]
        return sorted(margins, key=lambda margin: -abs(margin[1]))[:n]
