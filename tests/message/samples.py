"""Generated streams whose truth is known."""

import random

TOPICS = {
    "ham": "lunch meeting mum tomorrow home sorry later thanks dinner train",
    "spam": "prize cash winner claim urgent offer free voucher bonus loan",
    "work": "invoice report budget deadline client review contract agenda slides audit",
}
FILLER = "the a you to for and now is on your with this please we at it"


def text(chance, label, purity=0.85):
    """A few telling words among filler. Each is from another topic now and then, so some texts mislead."""
    topics = [label if chance.random() < purity else chance.choice(sorted(TOPICS)) for _ in range(3)]
    words = [chance.choice(TOPICS[topic].split()) for topic in topics] + chance.choices(FILLER.split(), k=6)
    return " ".join(chance.sample(words, len(words)))


def texts(count, seed=0, purity=0.85, **shares):
    chance, shares = random.Random(seed), shares or {"ham": 1, "spam": 1}
    labels = chance.choices(list(shares), list(shares.values()), k=count)
    return [(text(chance, label, purity), label) for label in labels]


def records(count, seed=0):
    chance = random.Random(seed)
    return [
        (
            {
                "text": words,
                "sender": {
                    "age": chance.gauss(10 if label == "spam" else 30, 9),
                    "known": chance.random() < 0.3,
                },
                "tags": chance.sample(["inbox", "bulk", label], 2),
                "note": None,
            },
            label,
        )
        for words, label in texts(count, seed)
    ]


def counts_of(model):
    """The counted features by key, whatever order they and the classes came in."""
    kernel = model._kernel
    model.to_bytes()  # drops the rows that unlearning has emptied
    vocabulary = kernel.vocabulary.export()
    own_keys = iter(vocabulary["keys"].tolist())
    names = [
        next(own_keys) if flags & 4 else kernel.vocabulary.spelling(row)
        for row, flags in enumerate(vocabulary["flags"])
    ]
    return {
        (name, label): count
        for code, label in enumerate(kernel.classes.labels)
        for name, count in zip(names, kernel.table.column(code).tolist(), strict=True)
        if count
    }
