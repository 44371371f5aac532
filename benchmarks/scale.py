"""How time and memory grow with the vocabulary, and a large model's file beside a pickle of river's."""

import multiprocessing
import pickle
import random
import resource
import tempfile
from functools import partial
from pathlib import Path

from river import naive_bayes

import streamnb
from benchmarks.timing import best_seconds, print_table, ratio

WORDS_A_MESSAGE = 20
MODELS = [
    ("MultinomialNB", {}),
    ("ComplementNB", {}),
    ("ComplementNB", {"norm": True}),
    ("BernoulliNB", {}),
    ("CategoricalNB", {}),
    ("GaussianNB", {}),
]


def message(model_name, numbers):
    if model_name == "GaussianNB":
        return {f"w{number:07}": random.random() for number in numbers}
    if model_name == "CategoricalNB":
        return {f"f{number % 50}": f"w{number:07}" for number in numbers}
    return " ".join([f"w{number:07}" for number in numbers])


def knowing(model, words, classes=2, most_classes_a_word=2):
    name = type(model).__name__
    for start in range(0, words, 50):
        for label in random.sample(range(classes), random.randint(1, most_classes_a_word)):
            model.learn_one(message(name, range(start, start + 50)), label)
    return model


def predict_then_learn(model, words):
    """Words are drawn evenly, so a large vocabulary gives the cache no help."""
    name = type(model).__name__
    messages = [message(name, random.sample(range(words), WORDS_A_MESSAGE)) for _ in range(10_000)]
    model.predict_one(messages[0])

    def job():
        for index, x in enumerate(messages):
            model.predict_one(x)
            model.learn_one(x, index % 2)

    return job


def growth_rows():
    for name, params in MODELS:
        cells = []
        for half_life in (None, 1000):
            if half_life and (params or name == "BernoulliNB"):
                cells.append("whole vocabulary")
                continue
            models = {
                words: knowing(getattr(streamnb, name)(half_life=half_life, **params), words)
                for words in (1000, 10**6)
            }
            small, large = best_seconds(
                {words: partial(predict_then_learn, model, words) for words, model in models.items()}, 3
            ).values()
            cells.append(f"{small * 100:.1f} to {large * 100:.1f} µs, {large / small:.1f}x")
        yield f"{name}{', norm' * bool(params)}", *cells


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def many_classes(words):
    before = resident_megabytes()
    model = knowing(streamnb.MultinomialNB(), words, 1000, 3)
    return (
        f"{model.n_features:,} words, each in 1 to 3 of 1,000 classes",
        f"{resident_megabytes() - before:.0f} MB held, {peak_megabytes() - before:.0f} MB at peak",
    )


def ever_new_words(messages):
    before, model, sizes = resident_megabytes(), streamnb.MultinomialNB(max_features=100_000), []
    for start in range(0, messages, 10_000):
        model.partial_fit([f"the a{n} b{n} c{n}" for n in range(start, start + 10_000)], [0, 1] * 5000)
        sizes.append(resident_megabytes() - before)
    tenth = len(sizes) // 10
    return (
        f"max_features=100,000 and {messages:,} messages of new words",
        f"{max(sizes[:tenth]):.0f} MB in the first tenth, {max(sizes[-tenth:]):.0f} MB in the last",
    )


def memory_rows():
    for job in (partial(many_classes, 10**6), partial(many_classes, 10**7), partial(ever_new_words, 10**7)):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            yield pool.apply(job)


def file_rows():
    ours, theirs = streamnb.MultinomialNB(), naive_bayes.MultinomialNB()
    for start in range(0, 10**6, 50):
        words = {f"w{number}": random.randint(1, 3) for number in range(start, start + 50)}
        for label in random.sample(["ham", "spam"], random.randint(1, 2)):
            ours.learn_one(words, label), theirs.learn_one(words, label)
    with tempfile.TemporaryDirectory() as folder:
        our_file, their_file = Path(folder, "ours"), Path(folder, "theirs")
        jobs = {
            "save": (partial(ours.save, our_file), lambda: their_file.write_bytes(pickle.dumps(theirs, 5))),
            "load": (partial(streamnb.load, our_file), lambda: pickle.loads(their_file.read_bytes())),
        }
        for name, pair in jobs.items():
            mine, peer = best_seconds({job: lambda job=job: job for job in pair}, 3).values()
            yield f"{name}, ms", f"{mine * 1e3:.0f}", f"{peer * 1e3:.0f}", ratio(peer, mine, 10)
        mine, peer = our_file.stat().st_size, their_file.stat().st_size
        yield "size, MB", f"{mine / 1e6:.1f}", f"{peer / 1e6:.1f}", ratio(peer, mine, 1)


def main():
    random.seed(0)
    print_table("Memory", ["model", "growth of the process"], memory_rows())
    print_table(
        "From 1,000 to 1,000,000 known words (at most 3x)",
        ["model", "no forgetting", "half_life=1000"],
        growth_rows(),
    )
    print_table("A million features", ["", "streamnb", "river, pickled", "ratio"], file_rows())
