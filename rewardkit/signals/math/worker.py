"""A program that compares expressions with math-verify, one request a line. It imports nothing of ours.

sympy can hang inside C, where only killing the process stops it. So a forked child does the work
under a timer that kills it, and this parent, which has the imports loaded, forks the next at once.
The timer counts CPU time, so that a busy machine or a long queue never fails a right answer.
"""

import json
import os
import signal
import sys
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify


def _parsed(latex: str) -> Any:
    return parse(f"\\boxed{{{latex}}}", [LatexExtractionConfig(boxed_match_priority=0)], parsing_timeout=0)


def _number(parsed: Any) -> Any:
    try:
        expression = parsed[0].rhs if getattr(parsed[0], "is_Equality", False) else parsed[0]
        number = expression.doit().evalf(30)
        return number if number.is_number and number.is_finite else None
    except Exception:  # not a number: a set, a matrix, or text that did not parse
        return None


def _equivalent(gold: Any, answer: Any, has_percent: bool) -> bool:
    if not verify(gold, answer, timeout_seconds=0):
        return False
    # math-verify rounds to six places, which makes all small numbers equal.
    a, b = _number(gold), _number(answer)
    if has_percent or a is None or b is None:
        return True
    if a == 0 or b == 0:  # an expression that cancels evaluates to noise of no precision
        return all(number == 0 or not abs(number).is_comparable or number._prec <= 1 for number in (a, b))
    return bool(abs(a - b) <= 1e-4 * abs(a))


def _serve() -> None:
    for line in sys.stdin:
        gold, answer, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        wanted = _parsed(gold)
        _number(wanted)
        print("read", flush=True)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        same = _equivalent(wanted, _parsed(answer), "%" in gold + answer)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print("same" if same else "different", flush=True)


def main() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    # The parser and simplifier build caches at first use, which should not count against an answer.
    _equivalent(_parsed(r"\frac{\sqrt{2}}{2} + \sin(x)^2"), _parsed(r"(x + 1)^{2} \cdot \pi"), False)
    while True:
        if (child := os.fork()) == 0:
            _serve()
            os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGPROF:
            return
        print("slow", flush=True)


if __name__ == "__main__":
    main()
