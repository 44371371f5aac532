"""The peers, each used as its own users would, behind `predict_one` and `learn_one`."""

import re

from river import feature_extraction, naive_bayes
from vowpalwabbit import Workspace

WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")


class RiverText:
    """`BagOfWords | model`, unrolled: it tokenizes once a message, which is faster than the pipeline."""

    def __init__(self, model=None):
        self.model = naive_bayes.MultinomialNB() if model is None else model
        self.bag_of_words = feature_extraction.BagOfWords().transform_one

    def predict_then_learn(self, text, label):
        words = self.bag_of_words(text)
        prediction = self.model.predict_one(words)
        self.model.learn_one(words, label)
        return prediction


class VowpalWabbit:
    """One-against-all on texts or dicts of numbers. It must be told its classes in advance."""

    def __init__(self, classes, bigrams=False):
        self.classes = sorted(classes)
        self.numbers = {label: number for number, label in enumerate(self.classes, 1)}
        self.workspace = Workspace(f"--oaa {len(self.classes)} -b 22 --quiet{' --ngram 2' * bigrams}")

    def predict_then_learn(self, message, label):
        if isinstance(message, str):
            features = message.lower().replace(":", " ").replace("|", " ").replace("\n", " ")
        else:
            features = " ".join([f"{name}:{value}" for name, value in message.items()])
        # Learning an example also leaves in it the prediction made just before, so one parse serves both.
        example = self.workspace.parse(f"{self.numbers[label]} | {features}")
        self.workspace.learn(example)
        prediction = example.get_multiclass_prediction()
        self.workspace.finish_example(example)
        return self.classes[prediction - 1]


class WabbitOnWords(VowpalWabbit):
    """Vowpal Wabbit splits only at spaces. It errs less when given words, and Chinese as characters."""

    def predict_then_learn(self, message, label):
        return super().predict_then_learn(" ".join(WORD.findall(message)), label)
