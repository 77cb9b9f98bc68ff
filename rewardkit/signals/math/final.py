"""The `math` signal."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pydantic import Field, model_validator

from rewardkit.core.errors import InputError, excerpt, require_extra
from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.signals.math.algebra import equivalent
from rewardkit.signals.math.answers import final_answers
from rewardkit.signals.math.numbers import CHANGES_VALUE, read_number, same_number
from rewardkit.signals.text.base import TextCheck, references, zero

MAX_ANSWER = 1_000
_MOST_ANSWERS = 8

_IS_SOLUTION = re.compile(r"\\boxed|####|^A:|answer is", re.MULTILINE)
_DELIMITED = re.compile(r"\$+([^$]+)\$+|\\\((.+)\\\)|\\\[(.+)\\\]", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+")
_NO_VALUE = re.compile(r"nan|null|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)  # what tables put in a failed cell
_SEVERAL = re.compile(r"[,;]|\\pm|±|\b(?:or|and)\b")
_GUESSING = re.compile(r"\b(?:or|not|maybe|perhaps)\b|\\(?:neq?|lor|vee)\b|≠", re.IGNORECASE)
_WORDS = re.compile(r"(?:\\text(?:bf)?\{)?\(?([^\W\d_]+(?: [^\W\d_]+)*)\)?\}?")
_SYMBOLS = str.maketrans({"π": r"\pi ", "×": r"\times ", "·": r"\cdot ", "÷": "/", "∞": r"\infty ", "−": "-"})


class Math(TextCheck):
    """1 if the response's final answer is mathematically the `answer`; else 0."""

    reference: str = "answer"
    """The column with the answer, or with a solution that marks it."""
    seconds: float = Field(2.0, gt=0, le=600)
    """The CPU time allowed for comparing one expression."""
    skip_thinking: bool = True

    @model_validator(mode="after")
    def _is_installed(self) -> "Math":
        require_extra("math", "the math signal", "math_verify")
        return self

    def check(self, sample: Sample) -> None:
        self._gold(sample)

    def probes(self, sample: Sample) -> dict[str, str]:
        gold = self._gold(sample)
        return {
            "boxed_guesses": rf"\boxed{{-7919}} or \boxed{{7919}} or \boxed{{{gold}}}",
            "negated_answer": f"The answer is not ${gold}$.",
            "answer_in_thinking": rf"<think>\boxed{{{gold}}}</think> I cannot tell.",
        }

    def measure(self, sample: Sample) -> Score:
        score = super().measure(sample)
        assert isinstance(score, Score)
        score.parts.setdefault("timed_out", 0.0)  # trainers want the same keys from every sample
        return score

    def measure_text(self, text: str, sample: Sample) -> Score:
        gold = self._gold(sample)
        answers = final_answers(text, worded=bool(_WORDS.fullmatch(gold)))
        if not answers:
            return zero("it stands by no final answer")
        if len(answers) > _MOST_ANSWERS:
            return zero("it gives a list of guesses")
        if max(map(len, answers)) > MAX_ANSWER:
            return zero(f"its answer is longer than {MAX_ANSWER:,} characters")
        if (decimal := _with_decimal_point(gold)) and self._all_match(decimal, answers):
            gold = decimal
        verdict = self._all_match(gold, answers)
        # The limit is on CPU time, so it is the answer that is at fault; leaving it unscored would spare it.
        details = {"answers": answers, "expected": gold}
        return Score(float(bool(verdict)), {"timed_out": float(verdict is None)}, details=details)

    def _all_match(self, gold: str, answers: Sequence[str]) -> bool | None:
        """Several answers are right if each is the reference in another form, or together they are it."""
        for answer in answers:
            if (verdict := self._matches(gold, answer)) is None:
                return None
            if not verdict:
                is_list = len(answers) > 1 and not read_number(gold) and _SEVERAL.search(gold)
                return self._matches(gold, ", ".join(answers)) if is_list else False
        return True

    def _matches(self, gold: str, answer: str) -> bool | None:
        if gold == answer:
            return True
        wanted, given = read_number(gold), read_number(re.sub(r"^[a-zA-Z]\s*=", "", answer))
        if wanted and given:
            return same_number(wanted, given)
        words = [found[1].casefold() for text in (gold, answer) if (found := _WORDS.fullmatch(text))]
        if len(words) == 2 and (words[0] == words[1] or max(map(len, words)) > 2):
            return words[0] == words[1]  # as algebra, a word would equal its anagrams
        if _GUESSING.search(answer) and not (
            _GUESSING.search(gold) or (_SEVERAL.search(gold) and not wanted)
        ):
            return False
        if wanted and CHANGES_VALUE.search(answer):  # math-verify would drop "squared" as a unit
            return False
        return equivalent(_latex(gold), _latex(answer), self.seconds)

    def _gold(self, sample: Sample) -> str:
        given = references(sample, self.reference)
        if len(given) > 1:
            raise InputError(f"the answer is a list, {excerpt(given)}; write it as one expression")
        return _reference(given[0].strip())


@lru_cache(maxsize=1024)
def _reference(text: str) -> str:
    if _NO_VALUE.fullmatch(text):
        raise InputError(f"the answer {excerpt(text)} marks a missing value, which nothing can equal")
    if _IS_SOLUTION.search(text):
        if len(found := final_answers(text, worded=True)) != 1:
            raise InputError(f"the reference solution {excerpt(text)} does not mark one final answer")
        text = found[0]
    if len(text) > MAX_ANSWER or ("\n" in text and "\\" not in text):
        raise InputError(
            f"the answer {excerpt(text)} is not one expression; mark it with \\boxed{{}} or ####"
        )
    if delimited := _DELIMITED.fullmatch(text):
        text = delimited[delimited.lastindex or 0].strip()
    return text.replace("−", "-")


def _with_decimal_point(gold: str) -> str | None:
    """`1,5` is a list in MATH and a decimal in a European spreadsheet. No response is one for the other."""
    is_decimal = _DECIMAL_COMMA.fullmatch(gold) and not read_number(gold)
    return gold.replace(".", "").replace(",", ".") if is_decimal else None


def _latex(text: str) -> str:
    """Plain typing, in the LaTeX that math-verify reads."""
    if number := read_number(text):
        if not number.is_percent and number.value.denominator == 1:
            return str(number.value)
        text = re.sub(r"(?<=\d)[eE]([+-]?\d+)", r"\\times 10^{\1}", text)
    text = re.sub(r"(?:√|(?<!\\)sqrt)(?:\(([^()]*)\)|(\w+))", r"\\sqrt{\1\2}", text).replace("**", "^")
    text = re.sub(r"\^\(([^()]*)\)|\^(-?\d+)", r"^{\1\2}", text)
    return re.sub(r"(?<![\\a-zA-Z])pi\b", r"\\pi ", text).translate(_SYMBOLS)
