"""`hf:` against a plain transformers loop: ten criteria on a 1,000-token response.

    python tools/hf_speed.py [MODEL]

The plain loop runs the very same prompts, one forward pass each. Both models are loaded beforehand.
"""

import sys
import time
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import rewardkit as rk
from rewardkit.judging.backends import hf

TOPICS = [
    "the cause",
    "a fuse",
    "a refund",
    "the warranty",
    "a next step",
    "damp",
    "a date",
    "cost",
    "safety",
    "a name",
]


def main(name: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    story = " ".join(
        f"On day {n} the fuse blew again, because damp had got into the socket." for n in range(99)
    )
    response = tokenizer.decode(tokenizer.encode(story)[:1000])
    reward = rk.load({"criteria": [f"Mentions {topic}" for topic in TOPICS]}, judge=f"hf:{name}", cache=False)
    reward.score([{"response": "Warming up."}])

    with patch.object(hf, "chat_tokens", wraps=hf.chat_tokens) as seen:
        start = time.perf_counter()
        (score,) = reward.score([{"prompt": "What went wrong?", "response": response}])
        ours = time.perf_counter() - start

    choices, gap = [tokenizer.encode(word, add_special_tokens=False)[0] for word in ("Yes", "No")], 0.0
    start = time.perf_counter()
    for verdict in score.details["rubric"]["verdicts"]:
        chat = next(
            call.args[1]
            for call in seen.call_args_list
            if verdict["text"] + "\n" in call.args[1][-1]["content"]
        )
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        with torch.inference_mode():
            yes = model(**inputs).logits[0, -1, choices].softmax(-1)[0].item()
        gap = max(gap, abs(yes - verdict["score"]))
    plain = time.perf_counter() - start
    print(f"plain loop {plain:.1f} s, hf: {ours:.1f} s: {plain / ours:.1f} times as fast")
    print(f"the scores differ by at most {gap:.0e}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct")
