"""Hyperbolic's on-demand API, as third-party clients use it. This has not met the live service."""

import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any

from rewardkit.core.encoding import from_json, to_json
from rewardkit.core.errors import InputError
from rewardkit.judging.limits import wait_before_retry

BASE_URL = "https://api.hyperbolic.xyz"
KEY_VARIABLES = ("HYPERBOLIC_API_KEY", "HYPERBOLIC_API_TOKEN")
_RENTALS = "/v2/on-demand/virtual-machine-rentals"
_TRIES, _TIMEOUT = 6, 30
_ENDED = ("terminated", "terminating", "cancelled", "canceled", "completed")


class NoAnswer(InputError):
    """The request may or may not have been carried out."""


@dataclass(frozen=True)
class Offer:
    gpu: str
    count: int
    region: str
    network: str
    price: float
    """Dollars an hour."""


@dataclass(frozen=True)
class Rental:
    id: int
    label: str
    status: str
    price: float | None
    ssh: dict[str, Any] | None

    @property
    def has_ended(self) -> bool:
        return self.status in _ENDED


class HyperbolicApi:
    def __init__(self, base_url: str, key: str) -> None:
        self.url, self._key = base_url.removesuffix("/v2"), key

    def list_gpus(self) -> list[Offer]:
        """The cheapest first."""
        offers = [
            Offer(
                *(row["gpuType"], row["gpuCount"], row["region"]),
                *(row.get("connectionType") or "ethernet", row["costPerHourCents"] / 100),
            )
            for row in self._rows("/v2/on-demand/rental-options")
            if row.get("enabled")
            and row.get("machineType") == "virtual-machine"
            and row.get("costPerHourCents")
        ]
        return sorted(offers, key=lambda offer: offer.price)

    def rent_gpu(self, offer: Offer, label: str) -> int:
        """Sent once, whatever happens: a second try could rent a second machine."""
        body = {"gpuType": offer.gpu, "region": offer.region, "gpuCount": offer.count}
        body |= {"networkType": offer.network, "termType": "on-demand", "label": label}
        answer = self._send(_RENTALS, body)
        if not isinstance(answer, dict) or not str(answer.get("id")).isdigit():
            raise NoAnswer("Hyperbolic's answer named no rental")
        return int(answer["id"])

    def rentals(self) -> list[Rental]:
        return [
            Rental(
                int(row["id"]),
                str(row.get("label") or row.get("name") or ""),
                str(row.get("status")).casefold(),
                ((row.get("currentTerm") or {}).get("costPerHourCents") or 0) / 100 or None,
                next(iter((row.get("providerData") or {}).get("sshNetworking") or ()), None),
            )
            for row in self._rows(_RENTALS)
        ]

    def get_status(self, rental: int) -> Rental | None:
        return next((found for found in self.rentals() if found.id == rental), None)

    def stop_gpu(self, rental: int) -> None:
        try:
            self._retried(f"{_RENTALS}/terminate", {"rentalId": rental})
        except InputError:  # an earlier try may have worked, and a second is then refused
            if (found := self.get_status(rental)) and not found.has_ended:
                raise

    def _rows(self, path: str) -> list[dict[str, Any]]:
        rows = self._retried(path)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{self.url}{path} did not give a list; Hyperbolic's API may have changed")
        return rows

    def _retried(self, path: str, body: Any = None) -> Any:
        for failures in range(1, _TRIES):
            try:
                return self._send(path, body)
            except NoAnswer:
                time.sleep(wait_before_retry(failures, None))
        return self._send(path, body)

    def _send(self, path: str, body: Any) -> Any:
        data = None if body is None else to_json(body)
        headers = {"Content-Type": "application/json", "User-Agent": "rewardkit"}
        request = urllib.request.Request(self.url + path, data, headers)
        request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                return from_json(response.read() or b"null")
        except urllib.error.HTTPError as error:
            said = error.read(2000).decode(errors="replace").replace(self._key, "[key]")[:300]
            kind = NoAnswer if error.code >= 500 or error.code in (408, 429) else InputError
            raise kind(f"Hyperbolic answered {path} with HTTP {error.code}: {said}") from None
        except (OSError, HTTPException, ValueError) as error:
            raise NoAnswer(f"no answer from {self.url}{path}: {type(error).__name__}") from None
