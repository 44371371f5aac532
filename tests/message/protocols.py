"""Ways of measuring a model's mistakes, for the tests and the accuracy benchmarks. Errors are in percent."""

import random

import numpy as np

from streamnb import MessageClassifier

TEXT_SETS = (
    "sms_spam",
    "enron1_spam",
    "spamassassin",
    "bgl_logs",
    "rt_polarity",
    "ag_news",
    "20newsgroups",
    "banking77",
    "tweeteval_emotion",
    "tweets_sentiment_german",
    "waimai_chinese",
)
DRIFTING_SETS = ("electricity", "insects_gradual")
STEADY_SETS = ("adult", "image_segments", "shuttle", "phishing")


def prequential(lessons, **settings):
    """Predicts each message, then learns it. Returns the error, and the calibration error over 10 bins."""
    classify = MessageClassifier(**settings).classify_one
    return judged([classify(x, y, 1) for x, y in lessons], lessons)


def judged(answers, lessons):
    right = np.array([y in answer for answer, (_, y) in zip(answers, lessons, strict=True)])
    confidence = np.array([sum(answer.values()) for answer in answers])
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
    return 100 * (1 - right.mean()), np.abs(gaps).sum() / len(lessons)


def trained(lessons, model=None):
    model = MessageClassifier() if model is None else model
    for x, y in lessons:
        model.learn_one(x, y)
    return model


def error_on(model, lessons):
    return 100 * np.mean([model.predict_one(x) != y for x, y in lessons])


def split(lessons, share=0.8, seed=0):
    """Shuffled lessons to train on, and the rest."""
    shuffled = random.Random(seed).sample(lessons, len(lessons))
    return shuffled[: int(share * len(lessons))], shuffled[int(share * len(lessons)) :]


def sorted_training(lessons):
    """Held-out error after shuffled training, and after training sorted by class."""
    training, held_out = split(lessons)
    return [
        error_on(trained(order), held_out) for order in (training, sorted(training, key=lambda pair: pair[1]))
    ]


def late_labels(model, lessons, delay=200):
    mistakes = 0
    for index, (x, y) in enumerate(lessons):
        mistakes += model.predict_one(x) != y
        if index >= delay:
            model.learn_one(*lessons[index - delay])
    return 100 * mistakes / len(lessons)


def flipped_labels(lessons, flips=400):
    """Held-out error after the latest labels were wrong: never had, unlearned; had right, corrected."""
    training, held_out = split(lessons)
    clean, latest = training[:-flips], training[-flips:]
    labels, chance = sorted({y for _, y in lessons}), random.Random(0)
    wrong = [(x, chance.choice([label for label in labels if label != y])) for x, y in latest]
    model = trained(clean)
    unlearned, corrected = (trained(wrong, MessageClassifier().merge(model)) for _ in range(2))
    for (x, mistake), (_, y) in zip(wrong, latest, strict=True):
        unlearned.unlearn_one(x, mistake)
        corrected.unlearn_one(x, mistake)
        corrected.learn_one(x, y)
    errors = [error_on(model, held_out), error_on(unlearned, held_out)]
    return [*errors, error_on(trained(latest, model), held_out), error_on(corrected, held_out)]


def observing(model, traffic, held_out):
    """Held-out error before and after the model observes the traffic."""
    before = error_on(model, held_out)
    for x, _ in traffic:
        model.observe_one(x)
    return before, error_on(model, held_out)


def one_sided_labels(lessons, reported, shuffle=True, seed=0):
    """`observing` 2,000 messages, after 300 labels of the reported class and 30 of the other."""
    pool, rest = split(lessons, 0.45, seed)
    labelled = [pair for pair in pool if pair[1] == reported][:300] + [
        pair for pair in pool if pair[1] != reported
    ][:30]
    return observing(trained(split(labelled, 1, seed)[0] if shuffle else labelled), rest[:2000], rest[2000:])


def fair_labels(lessons, labels=1000):
    """`observing` up to 2,000 messages, after this many labels drawn at random."""
    pool, held_out = split(lessons, 0.75)
    labels = min(labels, len(pool) // 2)
    return observing(trained(pool[:labels]), pool[labels : labels + 2000], held_out)
