"""Any reward as a metric of an lm-eval task."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

from rewardkit.core.errors import InputError
from rewardkit.core.sample import Sample
from rewardkit.rewards.loading import RewardSource, load

ERROR_KEY = "reward_error"


class RewardFilter:
    """Scores all of a task's responses at once. lm-eval would call a metric for one after another.

    `prompt` names the column that holds the prompt. Other options are those of `rewardkit.load`.
    """

    def __init__(self, reward: RewardSource, prompt: str | None = None, **options: Any) -> None:
        self._reward, self._prompt = load(reward, **options), prompt

    def apply(self, resps: Iterable[Any], docs: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """With `repeats`, a document gets the mean of its responses."""
        groups = [[texts] if isinstance(texts, str) else list(texts) for texts in resps]
        samples = [
            self._sample(doc, text, f"document {number}")
            for number, (doc, texts) in enumerate(zip(docs, groups, strict=True))
            for text in texts
        ]
        scores, found = iter(self._reward.score(samples)), []
        for texts in groups:
            own = list(islice(scores, len(texts)))
            values = [score.value for score in own if score.value is not None]
            error = next((score.error for score in own if score.value is None), None)
            found.append({"reward": fmean(values) if len(values) == len(own) else None, ERROR_KEY: error})
        return found

    def _sample(self, doc: Mapping[str, Any], text: Any, source: str) -> Sample:
        if not isinstance(text, str):
            raise InputError("a reward scores text, so its task needs `output_type: generate_until`")
        if self._prompt and self._prompt not in doc:
            raise InputError(f"{source}: no column {self._prompt!r} (it has: {', '.join(doc)})")
        prompt = {"prompt": doc[self._prompt]} if self._prompt else {}
        return Sample.from_row({**doc, **prompt, "response": text}, source)


def process_results(doc: Mapping[str, Any], results: Sequence[Any]) -> dict[str, float]:
    """An unscored response has no `reward`, so that lm-eval leaves it out of the mean."""
    scored = results[0]
    if not isinstance(scored, Mapping) or ERROR_KEY not in scored:
        raise InputError("the task's last filter must be rewardkit.evals.harness.RewardFilter")
    if scored["reward"] is None:
        return {"reward_unscored": 1.0}
    return {"reward": scored["reward"], "reward_unscored": 0.0}
