"""Words in any script. Where a script has no spaces, each character counts as one."""

import unicodedata

import regex  # type: ignore[import-untyped]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*+"
_CHARACTER = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+"
# Only one joiner in a word, or joining every word by hyphens would slip under any limit.
_WORD = regex.compile(rf"{_CHARACTER}|\d++(?:[.,]\d++)++|{_RUN}(?:-{_RUN})?(?:['’]{_RUN})?", regex.V1)
# A sign, a decimal point and the like are kept: "-5" is not "5", and "C++" is not "C".
_TOKEN = regex.compile(
    rf"{_CHARACTER}|(?:(?<![\w.])-)?(?:(?<![\w.])\.)?\d++(?:[.,/:]\d++)*+|{_RUN}#?|[\p{{Sm}}\p{{So}}]",
    regex.V1,
)
_OPTIONAL = regex.compile(r"[\p{Cf}\u064b-\u0652\u0670\u0640\u05b0-\u05bc\ufe0f'’]")
_THOUSANDS = regex.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})++(?![\d,])")
# Normalising sorts a run of marks in quadratic time, and spells these two honorifics out in full.
_COSTLY = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++|[ﷺﷻ]")


def words(text: str) -> list[str]:
    found: list[str] = _WORD.findall(text)
    return found


def tokens(text: str) -> list[str]:
    """For comparing: without case, punctuation, invisible characters, or Arabic and Hebrew vowel marks."""
    text = _COSTLY.sub(r"\1 ", text)
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("−", "-")
    found: list[str] = _TOKEN.findall(_THOUSANDS.sub(lambda number: number[0].replace(",", ""), text))
    return found
