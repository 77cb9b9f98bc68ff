"""Scoring a thread on several axes at once. `email-trust` is the preset."""

from rewardkit.signals.trust.assessment import Assessment
from rewardkit.signals.trust.scorer import EmailTrustScorer

__all__ = ["Assessment", "EmailTrustScorer"]
