"""`hf:` is a causal language model run in this process by transformers."""

from collections.abc import Hashable, Sequence
from inspect import signature

from rewardkit.core.encoding import digest
from rewardkit.judging.backends.local import Outcome, batches_by, merged
from rewardkit.judging.backends.torch_models import Loaded, TorchBackend, chat_tokens, choice_tokens, padded
from rewardkit.judging.requests import Reply, Request, Tokens

_CACHE_NAMES = ("cache", "past_key_values")
_FIRST_LEG = 256  # tokens


class HfBackend(TorchBackend):
    """A transformers model or PEFT adapter in this process: a folder or a name on the hub."""

    # Token probabilities come first: one forward pass, and even a small model cannot break the format.
    tasks = ("choose", "generate")
    auto_class = "AutoModelForCausalLM"

    def batches(self, requests: Sequence[Request]) -> list[list[int]]:
        return batches_by(requests, self.options.batch_size, _kind)

    def run(self, model: Loaded, requests: Sequence[Request]) -> list[Outcome]:
        import torch

        prompts = [chat_tokens(model.tokenizer, request.messages) for request in requests]
        refusals = [model.overflow(prompt, room=1) for prompt in prompts]
        fitting = [(r, prompt) for r, prompt, no in zip(requests, prompts, refusals, strict=True) if not no]
        with torch.inference_mode():
            answer = _choose if requests[0].task == "choose" else _generate
            return merged(refusals, answer(model, fitting) if fitting else [])


def _kind(request: Request) -> Hashable:
    if request.task == "choose":
        return str(request.messages[-1]["content"][: request.shared])
    return request.max_tokens, request.temperature, request.top_p, request.stop


def _shared_length(prompts: list[list[int]]) -> int:
    """How many leading tokens all have in common, leaving each at least one of its own."""
    differing = (n for n, tokens in enumerate(zip(*prompts, strict=False)) if len(set(tokens)) > 1)
    most = min(map(len, prompts)) - 1
    return min(most, next(differing, most))


def _choose(loaded: Loaded, batch: list[tuple[Request, list[int]]]) -> list[Reply]:
    """Run what the prompts share once, then only their endings, keeping one row of logits for each."""
    import torch

    model, prompts = loaded.model, [prompt for _, prompt in batch]
    shared = _shared_length(prompts) if len(prompts) > 1 else 0
    # transformers renamed this argument. Under the wrong name a model may silently ignore the prefix.
    past, past_name = None, next((n for n in _CACHE_NAMES if n in signature(model.forward).parameters), None)
    if shared and past_name and not getattr(model, "_is_stateful", False):  # recurrent state does not fork
        prefix = torch.tensor([prompts[0][:shared]], device=model.device)
        past = model(prefix, use_cache=True, logits_to_keep=1)[past_name]
        past.batch_repeat_interleave(len(prompts))
        prompts = [prompt[shared:] for prompt in prompts]
    ends = sorted({len(prompt) - 1 for prompt in prompts})
    inputs = padded(prompts, 0, model.device)  # on the right, where no earlier token can see it
    logits = model(
        inputs,
        attention_mask=inputs.new_ones(len(prompts), inputs.shape[1] + (shared if past else 0)),
        **({past_name: past} if past_name and past else {}),
        use_cache=past is not None,
        logits_to_keep=torch.tensor(ends, device=model.device),
    ).logits
    replies = []
    for row, ((request, whole), ending) in enumerate(zip(batch, prompts, strict=True)):
        # A model that ignores `logits_to_keep` returns every position.
        end = ends.index(len(ending) - 1) if logits.shape[1] == len(ends) else len(ending) - 1
        chances = logits[row, end, choice_tokens(loaded.tokenizer, request.choices)].float().softmax(-1)
        replies.append(Reply(values=tuple(chances.tolist()), tokens=Tokens(len(whole), 1)))
    return replies


def _generate(loaded: Loaded, batch: list[tuple[Request, list[int]]]) -> list[Reply]:
    """Generate in legs of doubling length, so that one reply that runs on does not drag the others along."""
    import torch

    request, prompts = batch[0][0], [prompt for _, prompt in batch]
    room = loaded.context - max(map(len, prompts))
    if room < request.max_tokens and len(set(map(len, prompts))) > 1:
        # Padding would take from the shorter prompts room that they have alone.
        return [reply for one in batch for reply in _generate(loaded, [one])]
    limit, done = min(request.max_tokens, room), 0
    written: list[list[int]] = [[] for _ in batch]
    replies: dict[int, Reply] = {}
    going = list(range(len(batch)))
    with torch.random.fork_rng():
        torch.manual_seed(int(digest([asked for asked, _ in batch])[:8], 16))
        while going and done < limit:
            # A leg reads its prompts again, which a lone reply has no reason to pay for.
            leg = min(limit - done, max(done, _FIRST_LEG)) if len(going) > 1 else limit - done
            continued = _continued(loaded, request, [prompts[n] + written[n] for n in going], leg)
            for n, new in zip(going, continued, strict=True):
                written[n] += new
                replies[n] = _reply(loaded, request, prompts[n], written[n])
            going, done = [n for n in going if replies[n].finish == "length"], done + leg
    return [replies[n] for n in range(len(batch))]


def _end_tokens(loaded: Loaded) -> set[int]:
    stops = loaded.model.generation_config.eos_token_id
    ends = [*(stops if isinstance(stops, list) else [stops]), loaded.tokenizer.eos_token_id]
    return {token for token in ends if token is not None}


def _continued(loaded: Loaded, request: Request, prompts: list[list[int]], most: int) -> list[list[int]]:
    model, stops = loaded.model, _end_tokens(loaded)
    filler = min(stops, default=0)
    inputs = padded(prompts, filler, model.device, left=True)
    sampling = {"temperature": request.temperature, "top_p": request.top_p, "top_k": 0}
    output = model.generate(
        inputs,
        attention_mask=padded([[1] * len(prompt) for prompt in prompts], 0, model.device, left=True),
        max_new_tokens=most,
        do_sample=request.temperature > 0,
        **(sampling if request.temperature else {}),
        repetition_penalty=1.0,
        eos_token_id=sorted(stops) or None,
        pad_token_id=filler,
        stop_strings=request.stop,
        tokenizer=loaded.tokenizer,
    )
    new: list[list[int]] = output[:, inputs.shape[1] :].tolist()
    return new


def _reply(loaded: Loaded, request: Request, prompt: list[int], new: list[int]) -> Reply:
    stops = _end_tokens(loaded)
    length = next((position for position, token in enumerate(new) if token in stops), len(new))
    text, ended = loaded.tokenizer.decode(new[:length], skip_special_tokens=True), length < len(new)
    if request.stop and request.stop in text:
        text, ended = text[: text.index(request.stop)] + request.stop, True
    return Reply(text, finish="stop" if ended else "length", tokens=Tokens(len(prompt), length))
