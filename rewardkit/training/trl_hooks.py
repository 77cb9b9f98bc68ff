"""Every use of GRPOTrainer's private members. tests/training/test_trl_hooks.py fails when they change."""

from typing import Any

import torch
from trl import GRPOTrainer

Batch = dict[str, Any]


class HookedTrainer(GRPOTrainer):  # type: ignore[misc]
    rows: list[dict[str, Any]]
    """The data set's rows behind the rollouts that are being made."""

    def after_scoring(self, batch: Batch) -> Batch:
        """Change or add tensors, one row a rollout, before they are split into steps."""
        return batch

    def added_loss(self, model: Any, batch: Batch, logps: Any, mask: Any) -> Any:
        """A sum over the policy's tokens to add to the loss, or None. It is averaged over the update."""
        return None

    def note(self, name: str, value: float) -> None:
        """Log a training metric, averaged over the logging step."""
        self._metrics["train"][name].append(value)

    def token_logps(self, model: Any, prompts: Any, prompt_mask: Any, batch: Batch) -> Any:
        """The log-probabilities of the batch's completions after other prompts."""
        tokens = torch.cat([prompts, batch["completion_ids"]], dim=1)
        mask = torch.cat([prompt_mask, batch["completion_mask"]], dim=1)
        return super()._get_per_token_logps_and_entropies(
            model, tokens, mask, batch["completion_ids"].size(1)
        )[0]

    def prompt_tokens(self, prompts: list[Any]) -> list[list[int]]:
        return list(self._tokenize_prompts(prompts)[0])

    def sample_turn(self, contexts: list[list[int]]) -> tuple[list[list[int]], list[list[float]] | None]:
        """One reply to each context; with vLLM, also its tokens' log-probabilities."""
        tokens, logprobs, _ = self._generate_single_turn(contexts, None, {}, 1)
        return tokens, logprobs

    def prediction_step(self, model: Any, inputs: Any, *_: Any, **__: Any) -> tuple[None, None, None]:
        """Generate and score, but skip the loss: on held-out prompts it says nothing."""
        self._prepare_inputs(inputs)
        return None, None, None

    def _generate_and_score_completions(self, inputs: Any) -> Any:
        self.rows = inputs
        batch = super()._generate_and_score_completions(inputs)
        return self.after_scoring(batch) if self.model.training else batch

    def _get_per_token_logps_and_entropies(self, *arguments: Any, **keywords: Any) -> Any:
        found = super()._get_per_token_logps_and_entropies(*arguments, **keywords)
        self._student_logps = found[0]  # the loss's own pass, so that the student needs no second one
        return found

    def _compute_loss(self, model: Any, inputs: Any) -> Any:
        loss = super()._compute_loss(model, inputs)
        logps, self._student_logps = self._student_logps, None
        added = self.added_loss(model, inputs, logps, inputs["completion_mask"] * inputs.get("tool_mask", 1))
        if added is None:
            return loss
        # As TRL does for its default loss: the tokens of all processes and accumulation steps weigh alike.
        tokens = inputs["num_items_in_batch"].clamp(min=1) / self.accelerator.num_processes
        return loss + added / (
            tokens * self.current_gradient_accumulation_steps / self.args.steps_per_generation
        )
