"""A generated stream of support messages, for a first run where there is no data."""

import itertools
import random
from collections.abc import Iterator

PHRASES = {
    "account": "cannot log in|reset my password|the code never arrives|my account is locked|change my email"
    "|close my account|someone else signed in|two-step check fails|update my phone number|forgot my username"
    "|the sign-in link has expired|merge two profiles",
    "billing": "charged twice|need a refund|the invoice is wrong|my card was declined|cancel the subscription"
    "|the price went up|send me a receipt|tax is missing|the discount was not applied|an unknown fee"
    "|pay by bank transfer|still no money back",
    "delivery": "the parcel is late|tracking has not moved|left at the wrong door|the box was crushed"
    "|change the address|the courier never came|one item is missing|stuck at customs|when will it ship"
    "|collect it from the depot|arrived soaked|sent to my old flat",
    "spam": "you have won a prize|click this link now|cheap pills online|earn cash from home|claim your gift card"
    "|limited offer ends tonight|boost your ranking|double your crypto|singles near you|free trial inside"
    "|verify your wallet|act now",
}
SHARES = {"account": 0.25, "billing": 0.3, "delivery": 0.35, "spam": 0.1}
FILLERS = "hello|hi there|please help|thanks|this is urgent|good morning|any news|sorry to bother"
SYLLABLES = "ka lo mi ra ve zu no ti ba se do fi gu pe".split()  # noqa: SIM905


def generate(seed: int = 0) -> Iterator[dict[str, str]]:
    """Endless {id, text, label} records.

    Phrases are learned quickly, but often mislead. Each of thousands of made-up product names leans to one
    class, and most are rare, so accuracy goes on rising.
    """
    choose = random.Random(seed)
    labels, fillers = list(PHRASES), FILLERS.split("|")
    phrases = {label: text.split("|") for label, text in PHRASES.items()}
    names = ["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)]
    random.Random(0).shuffle(names)
    products = {label: names[number :: len(labels)] for number, label in enumerate(labels)}

    def mostly(label: str, share: float) -> str:
        return label if choose.random() < share else choose.choice(labels)

    for number in itertools.count(1):
        [label] = choose.choices(labels, list(SHARES.values()))
        parts = [choose.choice(phrases[mostly(label, 0.85)]) for _ in range(choose.randint(1, 3))]
        own = products[mostly(label, 0.95)]
        parts.insert(choose.randint(0, len(parts)), f"about the {own[int(len(own) * choose.random() ** 2)]}")
        yield {"id": f"m{number}", "text": ", ".join([choose.choice(fillers), *parts]), "label": label}
