"""Training on a machine rented from Hyperbolic for one experiment, over SSH."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import suppress
from importlib.metadata import requires, version
from pathlib import Path
from typing import IO, Any

import rewardkit
from rewardkit.core.errors import InputError, unknown_name
from rewardkit.data.presets import bundled
from rewardkit.judging.backends.http import read_key
from rewardkit.tuning.providers import rentals
from rewardkit.tuning.providers.base import Allowance, JobFailed, TrainingProvider
from rewardkit.tuning.providers.hyperbolic_api import BASE_URL, KEY_VARIABLES, HyperbolicApi, Offer
from rewardkit.tuning.students.orders import PRODUCTS

_THERE = "rewardkit-job"
_SLACK = 120  # seconds to load and to save, around a job that times its own training
_NAME = re.compile(r"\w[\w.:-]*")


class HyperbolicProvider(TrainingProvider):
    def prepare(self) -> None:
        key = next(filter(None, map(read_key, KEY_VARIABLES)), None)
        if not key:
            raise InputError(f"the hyperbolic provider needs {KEY_VARIABLES[0]}")
        self._api = HyperbolicApi(self.settings.base_url or BASE_URL, key)
        rentals.end_strays(self._api)
        if not shutil.which(self.settings.ssh[0]):
            raise InputError(f"the hyperbolic provider needs the command {self.settings.ssh[0]}")
        self._offer()

    def train(self, job: Path, allowance: Allowance) -> None:
        offer = self._offer()
        if (affordable := allowance.dollars / offer.price * 3600) < min(allowance.seconds, 60):
            raise JobFailed(f"${allowance.dollars:g} buys under a minute at ${offer.price:g}", for_money=True)
        longest = min(affordable, self.settings.boot_minutes * 60 + allowance.seconds + 2 * _SLACK)
        with tempfile.TemporaryDirectory() as scratch:
            parcel = _parcel(job, Path(scratch))
            machine = _Machine(self, offer.price, allowance.dollars, longest, Path(scratch))
            try:
                with rentals.rented(self._api, offer, longest) as rental:
                    self._boot(machine, rental)
                    self._work(machine, parcel, job, allowance.seconds)
            finally:
                allowance.spent = machine.spent

    def _offer(self) -> Offer:
        offers, wanted = self._api.list_gpus(), (self.settings.gpu or "").casefold()
        if fitting := [offer for offer in offers if wanted in ("", offer.gpu.casefold())]:
            return fitting[0]
        on_offer = {offer.gpu for offer in offers}
        raise InputError(unknown_name("GPU", wanted, on_offer) if offers else "Hyperbolic offers no GPU now")

    def _boot(self, machine: "_Machine", rental: int) -> None:
        deadline, problem = time.monotonic() + self.settings.boot_minutes * 60, "it is not listed"
        while machine.seconds_left() and time.monotonic() < deadline:
            if found := self._api.get_status(rental):
                machine.price, problem = max(machine.price, found.price or 0), f"it is {found.status}"
                if found.has_ended or found.status == "failed":
                    break
                if found.status == "running" and found.ssh:
                    machine.address = found.ssh
                    try:
                        return machine.run_remote("true")
                    except JobFailed as failure:  # the SSH server comes up after the machine does
                        problem = str(failure)
            time.sleep(rentals.POLL_SECONDS)
        raise JobFailed(f"the machine did not start: {problem}")

    def _work(self, machine: "_Machine", parcel: Path, job: Path, seconds: float) -> None:
        with parcel.open("rb") as file:
            machine.run_remote(f"rm -rf {_THERE} && mkdir {_THERE} && tar -xf - -C {_THERE}", given=file)
        if not (python := self.settings.python):
            python, packages = "venv/bin/python", shlex.join(_packages())
            machine.run_remote(
                f"cd {_THERE} && python3 -m venv venv && {python} -m pip install -q {packages}"
            )
        seconds = min(seconds, 0.7 * machine.seconds_left())  # the rest is for fetching the student
        command = f"{shlex.quote(python)} -m rewardkit.tuning.students.job job {seconds:.1f}"
        machine.run_remote(f"cd {_THERE} && {command}", most=seconds + _SLACK)
        for product in PRODUCTS:  # by name, so that the machine cannot choose where a file lands
            (job / product).parent.mkdir(exist_ok=True)
            with (job / product).open("wb") as output:
                machine.run_remote(f"cat {_THERE}/job/{product}", output=output)


class _Machine:
    """One rental's clock and shell. No command outlasts the money."""

    def __init__(
        self, provider: TrainingProvider, price: float, cap: float, longest: float, scratch: Path
    ) -> None:
        self.price, self.address = price, dict[str, Any]()
        self._ssh, self._cap, self._longest, self._scratch = provider.settings.ssh, cap, longest, scratch
        self._began = time.monotonic()

    @property
    def spent(self) -> float:
        return (time.monotonic() - self._began) * self.price / 3600

    def seconds_left(self) -> float:
        """Raises `JobFailed` when there are none."""
        if (affordable := (self._cap - self.spent) / self.price * 3600) <= 0:
            raise JobFailed(f"it reached its budget of ${self._cap:g}", for_money=True)
        if (allowed := self._longest - (time.monotonic() - self._began)) <= 0:
            raise JobFailed("the machine's time ran out")
        return min(affordable, allowed)

    def run_remote(
        self, command: str, given: IO[bytes] | None = None, output: IO[bytes] | None = None, most: float = 1e9
    ) -> None:
        user, host, port = (str(self.address.get(key)) for key in ("user", "host", "port"))
        if not (_NAME.fullmatch(user) and _NAME.fullmatch(host) and port.isdigit()):
            raise InputError("Hyperbolic gave an SSH address that is not a plain user, host and port")
        options = ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=30"]
        # Addresses are reused from one rental to the next, so the user's known hosts are left alone.
        options += ["StrictHostKeyChecking=accept-new", f"UserKnownHostsFile={self._scratch / 'hosts'}"]
        flags = [word for option in options for word in ("-o", option)]
        try:
            done = subprocess.run(
                [*self._ssh, *flags, "-p", port, f"{user}@{host}", command],
                stdin=given or subprocess.DEVNULL,
                stdout=output or subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=min(most, self.seconds_left()),
                env={name: value for name, value in os.environ.items() if name not in KEY_VARIABLES},
            )
        except subprocess.TimeoutExpired:
            self.seconds_left()
            raise JobFailed("the job passed its time") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise JobFailed(f"a command on the machine exited {done.returncode}: {said}")


def _parcel(job: Path, scratch: Path) -> Path:
    """The job, with this very rewardkit: it is not on PyPI, where its name may be a stranger's."""
    package = Path(rewardkit.__file__).parent
    with tarfile.open(scratch / "parcel.tar", "w") as parcel:
        parcel.add(job, "job")
        for file in sorted(package.rglob("*.py")):
            parcel.add(file, f"rewardkit/{file.relative_to(package)}")
        for folder in ("judges", "rubrics"):
            parcel.add(bundled(folder), folder)
    return scratch / "parcel.tar"


def _packages() -> list[str]:
    """The base install and the `local` extra. transformers is pinned, as its configs must load here."""
    lines = [line.partition(";") for line in requires("rewardkit") or ()]
    wanted = [name.strip() for name, _, marker in lines if not marker or re.search("['\"]local['\"]", marker)]
    with suppress(ImportError):
        wanted.append(f"transformers=={version('transformers')}")
    return wanted
