"""Task 2: the ordinary rubric signal, reading ABForge's rubrics and plans."""

from collections.abc import Sequence
from typing import Literal

from rewardkit.core.sample import Sample
from rewardkit.data.presets import prompt
from rewardkit.judging.juries import Judge
from rewardkit.judging.prompts import fence
from rewardkit.signals.ablation import answers
from rewardkit.signals.ablation.references import paper_of, rubric_items
from rewardkit.signals.ablation.scoring import snap
from rewardkit.signals.criteria import Criterion
from rewardkit.signals.rubric import Rubric, Verdict


class AblationPlan(Rubric):
    """ABForge's task 2: an ablation plan for the column `goal`, graded by the column `rubric`."""

    protocol: Literal["rl", "eval"] = "rl"
    """`rl` shows the judge the paper and snaps its scores; `eval` shows the reference plan."""

    def criteria_for(self, sample: Sample) -> Sequence[Criterion]:
        return self.criteria or rubric_items(str(sample.need(self.column or "rubric")))

    def graded_text(self, sample: Sample) -> str:
        return answers.block(sample.text, answers.PLAN).text

    def system(self, base: str) -> str:
        return super().system(f"{base}\n\n{prompt('ablation-plan')}")

    def background(self, sample: Sample) -> list[str]:
        goal = f"The goal of the ablation:\n{fence('goal', str(sample.get('goal', '')))}"
        if self.protocol == "rl":
            return [*paper_of(sample), goal]
        return [
            goal,
            f"A reference plan:\n{fence('reference', str(sample.get('refined_standard_plan', '')))}",
        ]

    async def verdicts(self, sample: Sample, criteria: Sequence[Criterion], judge: Judge) -> list[Verdict]:
        verdicts = await super().verdicts(sample, criteria, judge)
        return [(snap(share), reason) for share, reason in verdicts] if self.protocol == "rl" else verdicts
