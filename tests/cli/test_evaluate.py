import random
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import streamnb
from streamnb.evaluation.scores import LabelOrder, Scores
from tests.data import data_path


@pytest.mark.parametrize(
    ("name", "options", "messages", "classes", "is_sorted"),
    [
        ("spam.csv", ["--label", "v1"], 5572, 2, False),
        ("sms.tsv", ["--columns", "label,text"], 5574, 2, False),
        ("banking77_test.csv", ["--label", "category"], 3080, 77, True),
        ("waimai_10k.csv", [], 11987, 2, True),
        ("credit.g.arff", ["--label", "class"], 1000, 2, False),
    ],
)
def test_files_as_people_really_share_them(evaluate, name, options, messages, classes, is_sorted):
    report = evaluate(data_path(f"files/{name}"), *options)
    assert (report["messages"], len(report["classes"]), report["bad_rows"]) == (messages, classes, 0)
    assert (report["sorted_by_class"], report["giveaway_fields"]) == (is_sorted, {})


def test_held_out_figures_are_scikit_learns(cli, evaluate, write, texts):
    noisy = [r | {"label": "other"} if i % 7 == 0 else r for i, r in enumerate(texts)]
    cli("learn", write("a.csv", noisy[:100]), "--model", "m")
    before = Path("m").read_bytes()
    report = evaluate(write("b.csv", noisy[100:]), "--model", "m")
    model, y = streamnb.load("m"), [record["label"] for record in noisy[100:]]
    X = [record["text"] for record in noisy[100:]]
    predicted, probabilities, classes = model.predict(X), model.predict_proba(X), report["classes"]
    assert report["accuracy"] == metrics.accuracy_score(y, predicted)
    assert report["macro_f1"] == pytest.approx(metrics.f1_score(y, predicted, average="macro"))
    assert report["log_loss"] == pytest.approx(metrics.log_loss(y, probabilities))
    figures = [
        [report["per_class"][c][k] for c in classes] for k in ("precision", "recall", "f1", "messages")
    ]
    np.testing.assert_allclose(
        figures, metrics.precision_recall_fscore_support(y, predicted, average=None, zero_division=0)
    )
    matrix = [[report["confusion"][a].get(b, 0) for b in classes] for a in classes]
    assert matrix == metrics.confusion_matrix(y, predicted).tolist()
    assert Path("m").read_bytes() == before


def test_calibration_and_baselines_by_hand():
    scores, order = Scores(), LabelOrder()
    for confidence, label in [(0.95, "a"), (0.95, "a"), (0.65, "b"), (0.65, "a")]:
        scores.add({"a": confidence, "b": 1 - confidence}, label)
        order.add([label])
    assert scores.summary()["calibration_error"] == pytest.approx((0.05 + 0.15) / 2)
    assert order.baselines() == {"majority": 0.75, "last_label": 0.25}


@pytest.mark.parametrize("delay", [0, 1, 30])
def test_each_message_is_predicted_before_its_label_is_learned(evaluate, write, texts, delay):
    model, right, repeats = streamnb.MultinomialNB(), 0, 0
    for position, record in enumerate(texts):
        if position > delay:
            arrived = texts[position - delay - 1]
            model.learn_one(arrived["text"], arrived["label"])
            repeats += arrived["label"] == record["label"]
        right += model.predict_one(record["text"]) == record["label"]
    report = evaluate(write("a.csv", texts), "--algorithm", "multinomial", "--delay", delay)
    assert (report["accuracy"], report["baselines"]["last_label"]) == (right / 200, repeats / 200)


def test_a_sorted_file_is_pointed_out_and_can_be_shuffled(cli, write, texts):
    write("a.csv", sorted(texts, key=lambda record: record["label"]))
    assert "sorted by class" in cli("evaluate", "a.csv").stderr
    assert "Warning" not in cli("evaluate", "a.csv", "--shuffle").stderr


@pytest.mark.parametrize(
    "leak",
    [
        lambda label, noise: {"spam": "junk folder", "ham": "inbox"}[label],
        lambda label, noise: (label == "spam") + noise,
        lambda label, noise: label == "spam",
        lambda label, noise: f"filed by rule {noise} as {label.upper()}",
    ],
    ids=["code", "number", "flag", "named in text"],
)
def test_a_field_that_gives_the_label_away_is_pointed_out(evaluate, write, texts, leak):
    noise = random.Random(0).random
    records = [
        r | {"leak": leak(r["label"], noise()), "noise": noise(), "coin": noise() < 0.5} for r in texts
    ]
    report = evaluate(write("a.csv", records))
    assert list(report["giveaway_fields"]) == ["leak"]
    assert "'leak' alone gives 100.0%" in report["warnings"][0]


@pytest.mark.parametrize("algorithm", ["multinomial", "complement", "bernoulli", "categorical", "gaussian"])
def test_river_agrees_with_the_textbook_models(evaluate, write, texts, algorithm):
    gauss = random.Random(0).gauss
    numbers = [{"x": gauss(r["label"] == "spam", 1), "label": r["label"]} for r in texts]
    write("a.csv", numbers if algorithm == "gaussian" else texts)
    report = evaluate("a.csv", "--algorithm", algorithm, "--against", "river")
    assert report["river"]["agreement"] >= 0.97
    assert report["river"]["accuracy"] == pytest.approx(report["accuracy"], abs=0.03)


def test_the_report_has_every_part(cli, write, orders):
    text = cli("evaluate", write("a.csv", orders), "--against", "river", "--delay", "3").stdout
    parts = ("3 messages late", "majority", "last label", "Macro F1", "Log loss", "Calibration", "Recall")
    assert all(part in text for part in (*parts, "Label \\ prediction", "agree on", "times as fast"))


@pytest.mark.parametrize(("classes", "messages"), [(1, 1), (2, 50), (14, 200)])
def test_the_plot_shows_labels_as_text(cli, write, classes, messages):
    records = [{"text": f"w{i % classes} x", "label": f"$\\类{i % classes}$"} for i in range(messages)]
    cli("evaluate", write("a.csv", records), "--plot", "p.svg")
    picture = Path("p.svg").read_text(encoding="utf-8")
    assert all(part in picture for part in ("Learning curve", "Confusion", "Reliability", "$\\类0$"))
