"""A sparse feed-forward block."""

from copy import deepcopy
from typing import Any

import torch

from rewardkit.judging.backends.student.card import Experts


class Mixture(torch.nn.Module):  # type: ignore[misc]
    """Each expert starts as a copy of the dense block, and a token's gates add up to 1.

    So until it is trained it computes what the dense block did, for every token that finds room.
    """

    def __init__(self, dense: Any, hidden: int, settings: Experts) -> None:
        super().__init__()
        self.settings = settings
        self.experts = torch.nn.ModuleList(deepcopy(dense) for _ in range(settings.num_experts))
        self.router = torch.nn.Linear(hidden, settings.num_experts, bias=False)
        torch.nn.init.normal_(self.router.weight, std=0.02)
        if settings.routing_strategy == "noisy_top_k":
            self.noise = torch.nn.Linear(hidden, settings.num_experts, bias=False)
            torch.nn.init.zeros_(self.noise.weight)
        # The encoder passes a block only its states, so the student sets the one and reads the other.
        self.real: Any = None
        self.balance_loss: Any = None

    def forward(self, states: Any) -> Any:
        logits = self.router(states).float()
        if self.settings.routing_strategy == "noisy_top_k" and self.training:
            logits = logits + torch.randn_like(logits) * torch.nn.functional.softplus(self.noise(states))
        chances = logits.softmax(-1)
        wanted, chosen = route(chances, self.real, self.settings)
        assigned = chosen if self.settings.routing_strategy == "expert_choice" else wanted
        self.balance_loss = balance_loss(chances[self.real], assigned[self.real])
        gates, output = gates_of(chances, chosen).flatten(0, 1), torch.zeros_like(states).flatten(0, 1)
        for number, expert in enumerate(self.experts):
            (tokens,) = chosen[..., number].flatten().nonzero(as_tuple=True)
            share = gates[tokens, number, None] * expert(states.flatten(0, 1)[None, tokens])[0]
            output.index_add_(0, tokens, share.to(output.dtype))
        return output.view_as(states)


def route(chances: Any, real: Any, settings: Experts) -> tuple[Any, Any]:
    """By text, token and expert: which pairs are wanted, and which of them fit. Padding is never routed.

    Capacity is counted within each text, so that a score does not depend on the rest of its batch.
    """
    wanted = real[..., None].expand_as(chances)
    if settings.routing_strategy != "expert_choice":
        best = chances.topk(settings.top_k, -1).indices
        wanted = wanted & torch.zeros_like(wanted).scatter(-1, best, True)
    room = real.sum(1).double() * settings.top_k * settings.capacity_factor / settings.num_experts
    places = chances.masked_fill(~wanted, -1).argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    return wanted, wanted & (places < room.floor().clamp(min=1)[:, None, None])


def gates_of(chances: Any, chosen: Any) -> Any:
    kept = chances * chosen
    total = kept.sum(-1, keepdim=True).clamp(min=1e-9)
    # A lone gate divided by itself is a constant, which would leave the router nothing to learn from.
    return kept / torch.where(chosen.sum(-1, keepdim=True) > 1, total, total.detach())


def balance_loss(chances: Any, assigned: Any) -> Any:
    """1 when the tokens are spread evenly over the experts."""
    shares = assigned.sum(0) / assigned.sum().clamp(min=1)
    return chances.shape[-1] * (shares * chances.mean(0)).sum()
