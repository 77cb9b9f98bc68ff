"""What can be measured. A new signal is one file and one line here."""

from rewardkit.core.registry import Registry

SIGNALS = Registry(
    "signal",
    {
        "ablation_objectives": "rewardkit.signals.ablation.objectives:AblationObjectives",
        "ablation_objectives_format": "rewardkit.signals.ablation.form:ObjectivesFormat",
        "ablation_objectives_penalty": "rewardkit.signals.ablation.form:ObjectivesPenalty",
        "ablation_plan": "rewardkit.signals.ablation.plan:AblationPlan",
        "ablation_plan_penalty": "rewardkit.signals.ablation.form:PlanPenalty",
        "audit_stage": "rewardkit.signals.audit.rewards:StageReward",
        "count": "rewardkit.signals.text.counts:Count",
        "count_adherence": "rewardkit.signals.poetry.form:CountAdherence",
        "episode": "rewardkit.signals.episode:EpisodeOutcome",
        "exact_match": "rewardkit.signals.text.matching:ExactMatch",
        "factored_cite": "rewardkit.signals.audit.rewards:FactoredCite",
        "hard_gate": "rewardkit.signals.poetry.form:HardGate",
        "json_schema": "rewardkit.signals.text.schema:JsonSchema",
        "length": "rewardkit.signals.text.counts:Length",
        "math": "rewardkit.signals.math.final:Math",
        "meter": "rewardkit.signals.poetry.meter:Meter",
        "pairwise": "rewardkit.signals.pairwise:Pairwise",
        "python": "rewardkit.signals.function:PythonFunction",
        "rating": "rewardkit.signals.rating:Rating",
        "regex": "rewardkit.signals.text.patterns:Regex",
        "repeat_soft": "rewardkit.signals.poetry.repeat:RepeatSoft",
        "repetition": "rewardkit.signals.text.repetition:Repetition",
        "reward_model": "rewardkit.signals.reward_model:RewardModel",
        "rubric": "rewardkit.signals.rubric:Rubric",
        "tag_format": "rewardkit.signals.text.patterns:TagFormat",
        "token_f1": "rewardkit.signals.text.matching:TokenF1",
        "trust": "rewardkit.signals.trust.signal:Trust",
    },
)
