"""Where a student is trained."""

from rewardkit.core.registry import Registry

PROVIDERS = Registry(
    "provider",
    {
        "hyperbolic": "rewardkit.tuning.providers.hyperbolic:HyperbolicProvider",
        "local": "rewardkit.tuning.providers.local:LocalProvider",
    },
)
