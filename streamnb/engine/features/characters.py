"""What each Unicode character is to the tokenizer. Changing this changes the model file format."""

import unicodedata

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, then kana and the Han blocks.
UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
# Whole blocks, so that an emoji newer than this Python is still one.
EMOJI = ((0x1F000, 0x1FAFF),)
# Not in the category Cf, yet they show nothing: fillers, variation selectors and skin tones.
INVISIBLE = (
    (0x034F, 0x034F),
    (0x115F, 0x1160),
    (0x180B, 0x180D),
    (0xFE00, 0xFE0F),
    (0x1F3FB, 0x1F3FF),
    (0xE0100, 0xE01EF),
)
HANGUL_VOWELS_AND_FINALS = ((0x1161, 0x11FF),)


def within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def kind_of(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or within(character, INVISIBLE):
        return "invisible"
    if category[0] == "M":
        return "mark"
    if category in ("So", "Sc") or within(character, EMOJI):
        return "symbol"
    if category[0] in "LN" or character == "_":
        return "ideograph" if category != "Nd" and within(character, UNSPACED) else "word"
    return "punctuation" if category[0] in "PS" else "space"


def normalises_alone(character: str) -> bool:
    """Whether NFKC turns it into one character, whatever stands before it."""
    normal = unicodedata.normalize("NFKC", character)
    return len(normal) == 1 and kind_of(normal) != "mark" and not within(normal, HANGUL_VOWELS_AND_FINALS)


def expand_long_folds(text: str) -> str:
    """Folds the few characters that fold to several, such as ß, and leaves the other capitals visible."""
    for character in set(text):
        if len(folded := character.casefold()) > 1:
            text = text.replace(character, folded)
    return text
