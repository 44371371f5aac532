"""A second, plain implementation of the scores. Before 50 labels the blend's weights are the starting ones."""

import math
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from streamnb import MessageClassifier
from tests.message.protocols import trained

WEIGHTS = {
    "words": (0.2, 0.6),
    "pairs": (0.15, 0.35),
    "pieces": (0.15, 0.25),
    "shapes": (0.15, 0.25),
    "categories": (1.2, 0.6),
    "bands": (0.6, 0.3),
}


def shape_of(token):
    if not token.isalnum():
        return token
    return min(sum(map(str.isupper, token)), 2), sum(map(str.isdigit, token)), token.isdigit()


def features_of(message):
    if isinstance(message, dict):
        flags = {item for item in message.items() if isinstance(item[1], bool)}
        split = {name: math.frexp(value) for name, value in message.items() if isinstance(value, float)}
        return {"categories": flags, "bands": {(name, int(16 * m), e) for name, (m, e) in split.items()}}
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


def count_scores(lessons, labels, message, group):
    counts = defaultdict(Counter)
    for x, y in lessons:
        features = features_of(x).get(group, ())
        for feature in features:
            counts[feature][y] += int(64 * np.clip(math.sqrt(20 / (len(features) + 1)), 0.75, 2)) / 64
    known = np.array(
        [[counts[f][y] for y in labels] for f in features_of(message).get(group, ()) if f in counts]
    )
    if not len(known):
        return 0
    totals = np.array([sum(row[y] for row in counts.values()) for y in labels])
    spare_bits = max((len(counts) - 1).bit_length() - 7, 0)
    vocabulary = len(counts) >> spare_bits << spare_bits
    likelihood = np.log((known + 0.05) / (totals + 0.05 * vocabulary)).sum(axis=0) / math.sqrt(len(known) + 1)
    clue = (known / (known.sum(axis=1, keepdims=True) + 0.7)).max(axis=0)
    spare = totals.sum() / (len(lessons) + 1)
    odds = clue / (1 - clue) * ((totals.sum() - totals) / (len(labels) - 1) + spare) / (totals + spare)
    return (1 + 0.2 * math.log(len(labels) / 2)) * (WEIGHTS[group] @ np.array([likelihood, np.log1p(odds)]))


def density_scores(lessons, labels, message):
    densities = []
    for name in [name for name in message if name.startswith("number")] if isinstance(message, dict) else []:
        pooled = np.array([x[name] for x, _ in lessons])
        if len(set(pooled)) > 1:
            by_class = [pooled[[y == label for _, y in lessons]] for label in labels]
            means = [(own.sum() + 2 * pooled.mean()) / (len(own) + 2) for own in by_class]
            variances = [(len(own) * own.var() + 2 * pooled.var()) / (len(own) + 2) for own in by_class]
            densities.append(stats.t.logpdf(message[name], 5, means, np.sqrt(variances)))
    return 0.6 * sum(densities) / math.sqrt(len(densities) + 1)


def expected(lessons, message):
    sizes = Counter(y for _, y in lessons)
    labels = sorted(sizes)
    scores = 0.5 * np.log([sizes[label] for label in labels]) + density_scores(lessons, labels, message)
    scores += sum(count_scores(lessons, labels, message, group) for group in WEIGHTS)
    return dict(zip(labels, special.softmax(scores), strict=True))


WORDS = ["win", "WIN", "Winner", "winning", "a", "at", "0871", "0900", "b4", "!", "?", "lunch", "lunches"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)
numbers = st.integers(-4000, 4000).map(lambda hundredths: hundredths / 100)
records = st.fixed_dictionaries({"number 1": numbers, "number 2": numbers, "flag": st.booleans()})


@pytest.mark.parametrize("messages", [texts, records], ids=["texts", "records"])
@given(data=st.data())
def test_probabilities_match_a_plain_implementation(messages, data):
    lessons = [(data.draw(messages), "a"), (data.draw(messages), "b")]
    lessons += data.draw(st.lists(st.tuples(messages, st.sampled_from("abcdefghijkl")), max_size=40))
    message = data.draw(messages)
    assert trained(lessons).predict_proba_one(message) == pytest.approx(expected(lessons, message), abs=1e-6)


def test_a_product_too_large_for_a_float_is_still_right():
    message = {f"flag {index}": True for index in range(900)}
    lessons = [(message, "a")] * 20 + [(message | {"flag 0": False}, "b")] * 19
    probabilities = trained(lessons).predict_proba_one(message)
    assert probabilities == pytest.approx(expected(lessons, message), abs=1e-6)
    assert 0.5 < probabilities["a"] < 0.99


def test_a_category_worked_by_hand():
    model = MessageClassifier()
    model.learn_one({"known": True}, "ham")
    model.learn_one({"known": False}, "spam")
    # A lone feature counts 2. The likelihoods are 2.05 to 0.05, and the clue's odds are 2 to 0.7.
    margin = 1.2 * math.log(2.05 / 0.05) / math.sqrt(2) + 0.6 * math.log(1 + 2 / 0.7)
    assert model.predict_proba_one({"known": True})["ham"] == pytest.approx(special.expit(margin))
