"""Time `rewardkit validate` on 100,000 rollouts, from start-up to the written report."""

import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rewardkit.data.writing import write_json, write_jsonl

GROUPS, GROUP_SIZE = 12_500, 8
WORDS = ("first", "add", "the", "tens", "then", "carry", "and", "check", "each", "column")
VERIFIED = {
    "signals": {"math": None, "brief": {"type": "length", "max_words": 100}},
    "formula": "math * (0.8 + 0.2 * brief)",
}
JUDGED = {"signals": VERIFIED["signals"] | {"quality": "rating"}, "formula": "math * (0.5 + 0.5 * quality)"}


def rollouts() -> Iterator[dict[str, Any]]:
    rng = random.Random(0)
    for row in range(GROUPS * GROUP_SIZE):
        group, right = row // GROUP_SIZE, rng.random() < 0.5
        work = " ".join(rng.choices(WORDS, k=rng.randint(30, 90)))
        yield {
            "group": group,
            "prompt": f"What is {group} + 1?",
            "response": f"{work}.\nThe answer is {group + (1 if right else rng.randint(2, 9))}.",
            "answer": group + 1,
            "parts": {"math": float(right), "brief": 1.0, "quality": rng.random() if right else None},
        }


def timed(label: str, *arguments: object) -> None:
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(
        [sys.executable, "-m", "rewardkit", "validate", *map(str, arguments)], capture_output=True
    )
    if ran.returncode:
        raise SystemExit((ran.stdout + ran.stderr).decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label}: {time.perf_counter() - started:.1f} s, of which CPU {cpu:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data, verified, judged = (
            Path(scratch, name) for name in ("rows.jsonl", "verified.json", "judged.json")
        )
        write_jsonl(data, rollouts())
        write_json(verified, VERIFIED)
        write_json(judged, JUDGED)
        timed("math and length, measured afresh", verified, data, "--out", scratch, "--rescore")
        others = ["--formula", "sum=0.5 * math + 0.5 * math * quality * brief", "--formula", "plain=math"]
        timed("stored parts, with two more formulas", judged, data, "--out", scratch, *others)
