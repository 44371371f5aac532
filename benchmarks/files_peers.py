"""What people write instead of `streamnb learn`: `python -m benchmarks.files_peers PEER FILE MODEL`."""

import csv
import json
import pickle
import sys


def with_river(path):
    from river import feature_extraction, naive_bayes

    # Unrolled, which is faster than the pipeline.
    bag_of_words, model = feature_extraction.BagOfWords().transform_one, naive_bayes.MultinomialNB()
    with open(path, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file) if path.endswith(".csv") else map(json.loads, file):
            model.learn_one(bag_of_words(row["text"]), row["label"])
    return model


def with_scikit_learn(path):
    import pandas
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    if path.endswith(".csv"):
        frame = pandas.read_csv(path, engine="pyarrow", keep_default_na=False)
    else:
        frame = pandas.read_json(path, lines=True, engine="pyarrow")
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(frame["text"], frame["label"])


if __name__ == "__main__":
    peer, source, target = sys.argv[1:]
    with open(target, "wb") as output:
        pickle.dump({"river": with_river, "scikit-learn": with_scikit_learn}[peer](source), output)
