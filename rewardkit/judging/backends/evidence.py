"""Fitting a long response and a criterion to a small entailment model."""

import math
import re
from collections import Counter
from functools import lru_cache

METHOD = 1  # part of the cache key: raise it when a change here changes what the model sees
PASSAGE_CHARACTERS = 600
CLAIM_CHARACTERS = 600

_SENTENCE_END = re.compile(r"(?<=[.!?。؟])\s+|\n+")
_MARKDOWN = re.compile(r"[*#`]+")
_VERB_FIRST = re.compile(r"(?!This\b)[A-Z][a-z]+(s|ly)\b")
_NEGATION = re.compile(
    r"(?:(?:the )?(?:response|answer|reply|model|plan) )?(?:fails to|(?:does|did|should|must) not|doesn't) ",
    re.IGNORECASE,
)
_STEM = 5


def as_claim(criterion: str) -> str:
    """A whole, affirmative sentence: "Names the cause" becomes "The response names the cause"."""
    if negation := _NEGATION.match(criterion):
        criterion = f"The response does {criterion[negation.end() :]}"
    elif _VERB_FIRST.match(criterion):
        criterion = f"The response {criterion[0].lower()}{criterion[1:]}"
    return criterion[:CLAIM_CHARACTERS]


def is_negated(criterion: str) -> bool:
    """No passage can entail that something is absent, so the opposite is asked and the answer flipped."""
    return bool(_NEGATION.match(criterion))


def passage(text: str, claim: str) -> str:
    """The sentences that share the rarest words with the claim, in their own order."""
    sentences, stems, rarity = _indexed(text)
    wanted = _stems(claim)
    relevance = [math.fsum(rarity[stem] for stem in found & wanted) for found in stems]
    chosen, room = [], PASSAGE_CHARACTERS
    for position in sorted(range(len(sentences)), key=lambda n: -relevance[n]):
        if len(sentences[position]) <= room:
            chosen.append(position)
            room -= len(sentences[position])
    return " ".join(sentences[position] for position in sorted(chosen)) or text[:PASSAGE_CHARACTERS]


@lru_cache(maxsize=32)
def _indexed(text: str) -> tuple[list[str], list[set[str]], dict[str, float]]:
    sentences = [
        sentence[start : start + PASSAGE_CHARACTERS]
        for sentence in map(str.strip, _SENTENCE_END.split(_MARKDOWN.sub("", text)))
        if not re.fullmatch(r"\d{1,2}\.|\W*", sentence)
        for start in range(0, len(sentence), PASSAGE_CHARACTERS)
    ]
    stems = [_stems(sentence) for sentence in sentences]
    counts = Counter(stem for found in stems for stem in found)
    return sentences, stems, {stem: math.log(1 + len(sentences) / count) for stem, count in counts.items()}


def _stems(text: str) -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return {word[:_STEM] for word in re.findall(r"\w{3,}", text.lower()) if word not in ENGLISH_STOP_WORDS}
