import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb import BadSetting, MultinomialNB, Tokenizer
from streamnb.engine.features import characters
from streamnb.engine.features.vocabulary import keys_of

AWKWARD = "aAßẞİıǰﬁＦ½…é e\u0301\u200b\u00ad\ufe0f\u3164한\u1161ｶﾞ免हि\u093cไม้€😀🏽!_'ΣςΐͅÅ\ud800\0"
texts = st.text(AWKWARD) | st.text(st.characters())


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, WORLD! it's 2_b 3.5", "hello world it s 2_b 3 5"),
        ("ＦＲＥＥ 𝐰𝐢𝐧", "free win"),
        ("fr\u200bee pri\u00adze", "free prize"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("免费奖品 ok明天", "免 费 奖 品 ok 明 天"),
        ("ｶﾞすし", "ガ す し"),
        ("ไม่ดี ๑๒", "ไ ม่ ดี ๑๒"),
        ("안녕 하세요", "안녕 하세요"),
        ("Straße ΟΔΌΣ Привет مرحبا", "strasse οδόσ привет مرحبا"),
        ("cafe\u0301 ﬁn", "café fin"),
        ("£100😀👍🏽❤️€", "£ 100 😀 👍 ❤ €"),
        ("a\0b\ud800c", "a b c"),
        (" ...!? ", ""),
    ],
)
def test_tokens_are_pinned(text, tokens):
    assert Tokenizer()(text) == dict.fromkeys(tokens.split(), 1)


def test_keys_are_pinned():
    spellings = ["a", "free", "é免😀"]
    starts = np.cumsum([0, *(len(spelling.encode()) for spelling in spellings)])
    assert keys_of("".join(spellings).encode(), starts).tolist() == [
        0xD26BFE3C1CAAA98C,
        0x7E73A1B8296085F8,
        0x6058B6CF82FC436C,
    ]


def plain_tokens(text):
    """The definition, with none of the scanner's shortcuts."""
    tokens, previous = [], "space"
    for character in unicodedata.normalize("NFKC", text).casefold():
        kind = characters.kind_of(character).replace("punctuation", "space")
        if (kind == "mark" and previous != "space") or kind == previous == "word":
            tokens[-1] += character
        elif kind != "invisible":
            previous = "word" if kind == "mark" else kind
            tokens += [character] * (kind != "space")
    return tokens


@settings(max_examples=1500)
@given(texts)
def test_the_scanner_follows_the_definition(text):
    tokens = plain_tokens(text)
    assert Tokenizer()(text) == {token: tokens.count(token) for token in tokens}


def test_every_character_follows_the_definition():
    tokenize = Tokenizer()
    for code in range(0x20000):
        text = f"e{chr(code)}a"
        assert set(tokenize(text)) == set(plain_tokens(text)), hex(code)


@given(st.lists(texts, min_size=1, max_size=4), st.integers(1, 3))
def test_a_model_counts_what_the_tokenizer_returns(messages, ngrams):
    tokenizer = Tokenizer(ngrams, ["a"])
    labels = [index % 2 for index in range(len(messages))]
    from_texts = MultinomialNB(tokenizer=tokenizer).fit(messages, labels)
    from_dicts = MultinomialNB(tokenizer=tokenizer).fit([tokenizer(text) for text in messages], labels)
    assert from_texts.to_bytes() == from_dicts.to_bytes()


def test_ngrams_stop_words_and_binary_counts():
    assert Tokenizer(3)("a b a b") == {"a": 2, "b": 2, "a b": 2, "b a": 1, "a b a": 1, "b a b": 1}
    assert Tokenizer(2, binary=True)("a b a b") == {"a": 1, "b": 1, "a b": 1, "b a": 1}
    assert Tokenizer(2, ["THE", "für"])("the end FÜR now") == {"end": 1, "now": 1, "end now": 1}
    assert Tokenizer(stop_words="english")("I don't want this offer") == {"want": 1, "offer": 1}


def test_a_long_text_of_distinct_words_then_a_short_one():
    tokenize, words = Tokenizer(), [f"w{number}" for number in range(400_000)]
    assert list(tokenize(" ".join(words))) == words
    assert tokenize("w1 w1") == {"w1": 2}


def test_a_very_long_word_is_still_found_after_loading():
    word = "é" * 1000
    model = pickle.loads(pickle.dumps(MultinomialNB().fit([word, word + "x"], ["a", "b"])))
    assert model.predict([word, word + "x"]).tolist() == ["a", "b"]


@pytest.mark.parametrize("arguments", [{"ngrams": 0}, {"stop_words": "french"}, {"stop_words": [1]}])
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(BadSetting, match=next(iter(arguments))):
        Tokenizer(**arguments)
