"""What every benchmark's runner does: generating, judging, and accounting for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from rewardkit.core.encoding import digest
from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.evals.job import Job
from rewardkit.judging.ledger import Usage
from rewardkit.judging.policies import Generation, generate
from rewardkit.judging.requests import Request
from rewardkit.judging.specs import JudgeSpec, models_of
from rewardkit.reports.results import Item
from rewardkit.rewards.loading import RewardSource, load_into
from rewardkit.rewards.reward import Reward
from rewardkit.stats.intervals import Estimate
from rewardkit.stats.weighted import UNBOUNDED, Bounds, weighted_interval

RECORDED_NOTE = "Rows marked `recorded` are recomputed from saved outputs, with no model call."


def prepared(job: Job, source: RewardSource, judge: JudgeSpec | None) -> Reward:
    """A reward in the job's pool. A missing key must stop the run before a policy is paid for."""
    reward = load_into(job.pool, source, judge, job.model)
    reward._prepare()
    return reward


def generated(job: Job, label: str, requests: Sequence[Request], stand_in: str = "") -> list[Generation]:
    """In a dry run, responses of a usual size stand in, so that the judge's calls are counted too."""
    with job.progress(f"Generating {label}", len(requests)) as advance:
        generations = generate(job.pool, job.policy(), requests, advance)
    if not job.pool.options.dry_run:
        return generations
    text = stand_in or "word " * 300
    return [g if g.text is not None else Generation(f"{text}{n}") for n, g in enumerate(generations)]


def judged(
    job: Job, label: str, reward: Reward, samples: Sequence[Sample], faults: Sequence[str | None] = ()
) -> list[Score]:
    """One score for each sample. One with a fault is unscored for that reason, and costs nothing."""
    faults = faults or [None] * len(samples)
    sound = [sample for sample, fault in zip(samples, faults, strict=True) if not fault]
    reward._check(sound)  # so that a bad row is the only message
    with job.progress(f"Judging {label}", len(sound)) as advance:
        scores = iter(reward.score(sound, progress=advance))
    return [Score(None, error=fault) if fault else next(scores) for fault in faults]


def cost_of(usage: Usage) -> float | None:
    return None if usage.unpriced else round(usage.cost + usage.cached_cost, 8)


def weak_judge_note(*judges: JudgeSpec) -> list[str]:
    models = [model for judge in judges for model in models_of(judge)]
    weak = bool(models) and all(model.backend == "nli" for model in models)
    return ["The keyless judge is weak: enough to try the tool, not to rank models."] * weak


def fingerprint(examples: Iterable[Any]) -> str:
    """Equal for two runs only if they saw the same examples, in whatever order."""
    hashes = sorted(map(digest, examples))
    return f"{len(hashes)} examples, hash {digest(hashes)[:12]}"


def metric_of(items: Iterable[Item], bounds: Bounds = UNBOUNDED) -> Estimate:
    """The metric that the leaderboard's paired test is about."""
    return weighted_interval((item.observation for item in items), bounds)


def section_metrics(items: Sequence[Item], bounds: Bounds) -> dict[str, Estimate]:
    names = dict.fromkeys(item.section for item in items if item.section)
    return {
        name: metric_of((replace(i, weight=1.0) for i in items if i.section == name), bounds)
        for name in names
    }
