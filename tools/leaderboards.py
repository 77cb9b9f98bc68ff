"""Write leaderboards/*.csv again. No model is called.

    python tools/leaderboards.py DATA [OUT]

DATA holds a folder of native files for each benchmark; leaderboards/README.md lists them.
"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rewardkit.evals import BENCHMARKS
from rewardkit.evals.job import Job
from rewardkit.evals.leaderboard import build_board, write_board
from rewardkit.judging.pool import Pool, RunOptions, default_judge

ROOT = Path(__file__).resolve().parent.parent
LONGER_ANSWER = str(ROOT / "examples" / "benchmarks" / "longer-answer.yaml")
# For saved outputs that give a training run's name, or none.
NAMES = {"rewardbench": "RM-R1-Qwen2.5-Instruct-32B", "healthbench": "m42-health sample run"}
RECORDED = ("llmbar", "judgebench", "rewardbench", "rm-bench", "healthbench", "mt-bench", "alpaca-eval")
WITH_BASELINE = ("llmbar", "judgebench", "rm-bench")


def job(**options: Any) -> Job:
    pool = Pool(RunOptions(cache=False))
    return Job(pool, default_judge(), lambda label, total: nullcontext(lambda count: None), **options)


def main(data: Path, out: Path = ROOT / "leaderboards") -> None:
    for benchmark in RECORDED:
        folder, run = str(data / benchmark), BENCHMARKS.get(benchmark)
        runs = list(run(job(recorded=[folder], name=NAMES.get(benchmark))))
        if benchmark in WITH_BASELINE:
            runs += run(job(data=folder, reward=LONGER_ANSWER))
        write_board(build_board(runs), out / f"{benchmark}.csv")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
