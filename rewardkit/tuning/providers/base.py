"""What a place to train must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, PositiveFloat, field_validator

from rewardkit.core.signal import Settings
from rewardkit.judging.specs import plain_url
from rewardkit.tuning.providers import PROVIDERS


class ProviderSettings(Settings):
    name: str = "local"
    gpu: str | None = None
    """Such as h100. By default, the cheapest machine."""
    base_url: str | None = None
    boot_minutes: PositiveFloat = 20
    """For a machine to start and be set up. They cost dollars, but not the experiment's minutes."""
    ssh: tuple[str, ...] = Field(("ssh",), min_length=1)
    """The command, with any arguments such as `-i KEY`."""
    python: str | None = None
    """A Python on the machine that has the `local` extra's packages. By default a venv is built."""

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        PROVIDERS.get(name)
        return name

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        return None if url is None else plain_url(url)


@dataclass
class Allowance:
    seconds: float
    dollars: float
    spent: float = 0.0
    """The provider sets it, however the job ends."""


class JobFailed(Exception):
    """One experiment gave no student. The search goes on."""

    def __init__(self, message: str, *, for_money: bool = False) -> None:
        super().__init__(message)
        self.for_money = for_money


class TrainingProvider(ABC):
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings

    def prepare(self) -> None:  # noqa: B027 - not every provider has anything to check
        """Raise `InputError` for a missing key or tool, before anything is spent."""

    @abstractmethod
    def train(self, job: Path, allowance: Allowance) -> None:
        """Run the job in this folder and leave its products there, or raise `JobFailed`."""
