"""MessageClassifier in plain numpy, as docs/message-classifier.md describes it. It shares no code with the engine."""

import math
import re
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from scipy import special, stats

GROUPS = {  # the starting weights of a group's likelihood, and of its strongest clue
    "words": (0.2, 0.6),
    "pairs": (0.15, 0.35),
    "pieces": (0.15, 0.25),
    "shapes": (0.15, 0.25),
    "categories": (0.6, 0.3),
    "bands": (0.6, 0.3),
}
STARTS = np.array([*np.ravel(list(GROUPS.values())), 0.5, 0.3])  # then those of the prior and the densities


def shape_of(token):
    if not token.isalnum():
        return token
    return min(sum(map(str.isupper, token)), 2), sum(map(str.isdigit, token)), token.isdigit()


def features_of(message):
    if isinstance(message, dict):
        flags = {item for item in message.items() if isinstance(item[1], bool)}
        split = {name: math.frexp(value) for name, value in message.items() if isinstance(value, float)}
        return {"categories": flags, "bands": {(name, int(16 * m), e) for name, (m, e) in split.items()}}
    return text_features(message)


@cache
def text_features(message):
    written = re.findall(r"\w+|\S", message)
    tokens, shapes = [token.lower() for token in written], [shape_of(token) for token in written]
    padded = [" " + re.sub(r"\d", "0", token) + " " for token in tokens if len(token) > 2]
    pairs = zip(["start", *tokens], [*tokens, "end"], strict=True)
    return {
        "words": set(tokens),
        "pairs": {pair for pair in pairs if pair[0].isalnum() or pair[1].isalnum()},
        "pieces": {word[start : start + 4] for word in padded for start in range(len(word) - 3)},
        "shapes": {
            *zip([None, *shapes], shapes, strict=False),
            ((len(" ".join(tokens)) + 1) ** 2).bit_length(),
        },
    }


def count_terms(lessons, labels, message, group):
    """The likelihood and the strongest clue of each class; or None, if the group has no known feature."""
    counts = defaultdict(Counter)
    for x, y in lessons:
        features = features_of(x).get(group, ())
        for feature in features:
            counts[feature][y] += int(64 * np.clip(math.sqrt(20 / (len(features) + 1)), 0.75, 2)) / 64
    known = np.array(
        [[counts[f][y] for y in labels] for f in features_of(message).get(group, ()) if f in counts]
    )
    if not len(known):
        return None
    totals = np.array([sum(row[y] for row in counts.values()) for y in labels])
    spare_bits = max((len(counts) - 1).bit_length() - 7, 0)
    vocabulary = len(counts) >> spare_bits << spare_bits
    likelihood = np.log((known + 0.05) / (totals + 0.05 * vocabulary)).sum(axis=0) / math.sqrt(len(known) + 1)
    clue = (known / (known.sum(axis=1, keepdims=True) + 0.7)).max(axis=0)
    spare = totals.sum() / (len(lessons) + 1)
    odds = clue / (1 - clue) * ((totals.sum() - totals) / (len(labels) - 1) + spare) / (totals + spare)
    boldness = (1 + 0.2 * math.log(len(labels) / 2)) * (2 if group == "categories" else 1)
    return boldness * likelihood, boldness * np.log1p(odds)


def density_term(lessons, labels, message):
    densities = []
    for name in [name for name in message if name.startswith("number")] if isinstance(message, dict) else []:
        pooled = np.array([x[name] for x, _ in lessons])
        if len(set(pooled)) > 1:
            by_class = [pooled[[y == label for _, y in lessons]] for label in labels]
            means = [(own.sum() + 2 * pooled.mean()) / (len(own) + 2) for own in by_class]
            variances = [(len(own) * own.var() + 2 * pooled.var()) / (len(own) + 2) for own in by_class]
            densities.append(stats.t.logpdf(message[name], 5, means, np.sqrt(variances)))
    return 2 * sum(densities) / math.sqrt(len(densities) + 1) if densities else None


def evidence(lessons, message):
    """The sorted labels, and for each term that has something to say, its place in STARTS and what it says."""
    sizes = Counter(y for _, y in lessons)
    labels = sorted(sizes)
    terms = [
        term for group in GROUPS for term in count_terms(lessons, labels, message, group) or (None, None)
    ]
    terms += [np.log([sizes[label] for label in labels]), density_term(lessons, labels, message)]
    return labels, {place: term for place, term in enumerate(terms) if term is not None}


def expected(lessons, message):
    """The probabilities after at most 50 lessons, when the blend is still as it started."""
    return PlainBlend().predict(*evidence(lessons, message))


class PlainBlend:
    """For shuffled lessons of weight 1, in which each class has appeared a few times.

    The weights have a Gaussian posterior. The engine updates its covariance as a Kalman filter does; this inverts
    the precision, and takes the loss's derivatives from the softmax.
    """

    def __init__(self):
        self.weights, self.covariance = STARTS.copy(), np.eye(len(STARTS)) / 16
        self.biases, self.squared_gradients = defaultdict(float), defaultdict(float)
        self.has_met_a_floor = False

    def logits(self, labels, terms):
        return [self.biases[label] for label in labels] + sum(self.weights[t] * terms[t] for t in terms)

    def predict(self, labels, terms):
        return dict(zip(labels, special.softmax(self.logits(labels, terms)), strict=True))

    def learn(self, labels, terms, label):
        for place in terms:  # drift makes each weight a little less sure
            self.covariance[place, place] += 6e-6 * (self.covariance[place, place] < 1 / 16)
        logits, own = self.logits(labels, terms), np.array(labels) == label
        logits[~own & (logits <= logits[~own].max() - 8)] = -np.inf  # hopeless rivals are left out
        shares = special.softmax(logits)
        right = shares[own].item()
        # The loss is -log(right + noise), as 1 label in 100 is taken to be random.
        descent = right / (right + 0.01 / len(labels)) * (own - shares)
        slope = descent[own].item()
        if slope < 1e-4:
            return
        for name, push in zip(labels, descent, strict=True):  # AdaGrad
            self.squared_gradients[name] += push**2
            self.biases[name] += 0.2 * push / math.sqrt(1 + self.squared_gradients[name])
        gradient = np.array([terms[place] @ descent if place in terms else 0 for place in range(len(STARTS))])
        hessian = max(right, 0.2) / slope * np.outer(gradient, gradient)
        self.covariance = np.linalg.inv(np.linalg.inv(self.covariance) + hessian)
        self.weights += self.covariance @ gradient
        self.keep_above(STARTS / 5)

    def keep_above(self, floors):
        """Conditions the posterior on each weight that is too low being at its floor."""
        for place, column in enumerate(self.covariance):
            if (shortfall := floors[place] - self.weights[place]) > 0:
                self.weights += shortfall * column / column[place]
                self.has_met_a_floor = True
        self.weights = np.maximum(self.weights, floors)
