"""Renting a machine so that it is ended, whatever happens to the process that rented it."""

import fcntl
import logging
import re
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rewardkit.core.encoding import digest
from rewardkit.core.errors import InputError
from rewardkit.judging.cache import default_folder
from rewardkit.tuning.providers.hyperbolic_api import HyperbolicApi, NoAnswer, Offer

POLL_SECONDS = 5.0
_LOOKS_FOR_A_LOST_ANSWER = 6
_GRACE = 600  # for clocks that differ between machines
# The label holds the time by which the rental must have ended, so any machine can tell that it is stray.
_LABEL = re.compile(r"rewardkit-[0-9a-f]{12}-(\d+)")
_log = logging.getLogger("rewardkit")


@contextmanager
def rented(api: HyperbolicApi, offer: Offer, seconds: float) -> Iterator[int]:
    """A rental's id. A claim on disk, locked for as long as this process lives, precedes the request."""
    label = f"rewardkit-{uuid.uuid4().hex[:12]}-{int(time.time() + seconds + _GRACE)}"
    claim, rental, refused = _claims(api) / label, None, False
    with claim.open("w") as lock, _signals(_exit):
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            try:
                rental = api.rent_gpu(offer, label)
            except NoAnswer as error:
                if (rental := _look_for(api, label)) is None:
                    raise InputError(f"{error}. If a machine was rented, the next run will end it.") from None
            except InputError:
                refused = True
                raise
            print(rental, file=lock, flush=True)
            yield rental
        finally:
            with _signals(signal.SIG_IGN, signal.SIGINT):
                if refused or _end(api, label, rental):
                    claim.unlink(missing_ok=True)


def end_strays(api: HyperbolicApi) -> None:
    """End the rentals whose process has died, or whose time is up. Nobody else's are touched."""
    for claim in sorted(_claims(api).glob("rewardkit-*")):
        with claim.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                continue  # its process is alive
            known = lock.read().strip()
            ended = _end(api, claim.name, int(known) if known.isdigit() else None)
            if ended:
                _log.warning("Ended %s, a rental that an earlier run left behind.", claim.name)
            if ended or (not known and _is_overdue(claim.name)):
                claim.unlink(missing_ok=True)
    for rental in api.rentals():
        if _is_overdue(rental.label) and not rental.has_ended and _end(api, rental.label, rental.id):
            _log.warning("Ended %s, a rental that was past its time.", rental.label)


def _end(api: HyperbolicApi, label: str, rental: int | None) -> bool:
    """False if it may still be running, or may yet start."""
    try:
        found = [rental] if rental is not None else [r.id for r in api.rentals() if r.label == label]
        for number in found:
            api.stop_gpu(number)
    except InputError as error:
        _log.warning("The rental %s may STILL BE BILLED; end it in Hyperbolic's console. %s", label, error)
        return False
    return bool(found)


def _look_for(api: HyperbolicApi, label: str) -> int | None:
    for _ in range(_LOOKS_FOR_A_LOST_ANSWER):
        if found := [rental.id for rental in api.rentals() if rental.label == label]:
            return found[0]
        time.sleep(POLL_SECONDS)
    return None


def _is_overdue(label: str) -> bool:
    match = _LABEL.fullmatch(label)
    return bool(match and int(match[1]) < time.time())


def _claims(api: HyperbolicApi) -> Path:
    folder = default_folder() / "rentals" / digest(api.url)[:12]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: rentals are recorded here, and it cannot be written: {error}") from None
    return folder


def _exit(number: int, _: Any) -> None:
    raise SystemExit(128 + number)


@contextmanager
def _signals(handler: Callable[[int, Any], None] | signal.Handlers, *more: signal.Signals) -> Iterator[None]:
    """By default SIGTERM and SIGHUP end Python without running its `finally` blocks."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP, *more) if in_main else ()
    ignored = [number for number in numbers if signal.getsignal(number) == signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, handler) for number in numbers if number not in ignored}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
