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
        "pairwise": "rewardkit.signals.pairwise:Pairwise",
        "python": "rewardkit.signals.function:PythonFunction",
        "rating": "rewardkit.signals.rating:Rating",
        "reward_model": "rewardkit.signals.reward_model:RewardModel",
        "rubric": "rewardkit.signals.rubric:Rubric",
    },
)
