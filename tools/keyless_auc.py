"""How well a judge agrees with the recorded grades of a HealthBench run, as AUC over criteria.

    python tools/keyless_auc.py FOLDER [--judge SPEC] [--half tuning]

FOLDER holds judge_responses.jsonl.gz and grades.jsonl. Records at even positions are the tuning
half and those at odd positions the reporting half. Intervals resample whole records.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import rewardkit as rk
from rewardkit.data.tables import read_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--judge", default="keyless")
    parser.add_argument("--half", choices=["tuning", "reporting"], default="reporting")
    arguments = parser.parse_args()

    grades = {
        row["prompt_id"]: row["criteria_met"] for _, row in read_rows(arguments.folder / "grades.jsonl")
    }
    records = [row for _, row in read_rows(arguments.folder / "judge_responses.jsonl.gz")]
    records = records[arguments.half == "reporting" :: 2]
    scores = rk.load("rubric", judge=arguments.judge).score(
        [{"prompt": r["prompt"], "response": r["prompt_response"], "rubric": r["rubrics"]} for r in records]
    )
    tables = [
        np.array(
            [
                (met, verdict["score"], verdict["weight"], len(verdict["text"]))
                for met, verdict in zip(
                    grades[record["prompt_id"]], score.details["rubric"]["verdicts"], strict=True
                )
            ]
        )
        for record, score in zip(records, scores, strict=True)
        if score.value is not None
    ]
    print(f"{len(tables)} records scored, {len(records) - len(tables)} unscored")
    report("all criteria", tables)
    report("positive criteria", [table[table[:, 2] > 0] for table in tables])
    report("positive, under 300 characters", [t[(t[:, 2] > 0) & (t[:, 3] < 300)] for t in tables])
    report("negative criteria", [table[table[:, 2] < 0] for table in tables])


def report(name: str, tables: list[np.ndarray]) -> None:
    def auc(chosen: np.ndarray) -> float:
        met, score, *_ = np.concatenate([tables[position] for position in chosen]).T
        return roc_auc_score(met, score)

    resamples = np.random.default_rng(0).integers(len(tables), size=(1000, len(tables)))
    low, high = np.percentile([auc(chosen) for chosen in resamples], [2.5, 97.5])
    count = sum(map(len, tables))
    print(f"{name} ({count}): AUC {auc(np.arange(len(tables))):.3f} [{low:.3f}, {high:.3f}]")


if __name__ == "__main__":
    main()
