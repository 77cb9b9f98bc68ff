"""One file for each way of reaching a model."""

from rewardkit.core.registry import Registry

BACKENDS = Registry(
    "backend",
    {
        "anthropic": "rewardkit.judging.backends.anthropic:AnthropicBackend",
        "hf": "rewardkit.judging.backends.hf:HfBackend",
        "nli": "rewardkit.judging.backends.nli:NliBackend",
        "openai": "rewardkit.judging.backends.openai:OpenAIBackend",
        "rm": "rewardkit.judging.backends.rm:RewardModelBackend",
        "student": "rewardkit.judging.backends.student.backend:StudentBackend",
        "vllm": "rewardkit.judging.backends.vllm:VllmBackend",
    },
)
