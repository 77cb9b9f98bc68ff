"""The step-level agent-safety auditor, and its rewards."""

from rewardkit.signals.audit.auditor import Audit, Auditor

__all__ = ["Audit", "Auditor"]
