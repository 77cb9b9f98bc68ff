"""Training in this process, on a GPU if there is one."""

from pathlib import Path

from rewardkit.core.errors import InputError
from rewardkit.tuning.providers.base import Allowance, JobFailed, TrainingProvider


class LocalProvider(TrainingProvider):
    def train(self, job: Path, allowance: Allowance) -> None:
        from rewardkit.tuning.students.job import train

        try:
            train(job, allowance.seconds)
        except (RuntimeError, MemoryError) as error:  # such as a batch that does not fit
            raise JobFailed(f"training failed: {str(error).strip().partition(chr(10))[0][:300]}") from None
        except OSError as error:
            raise InputError(f"the student could not be read or written: {error}") from None
