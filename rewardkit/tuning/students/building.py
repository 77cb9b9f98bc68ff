"""A student before it is trained."""

from collections.abc import Mapping
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, AutoTokenizer

from rewardkit.core.errors import InputError
from rewardkit.judging.backends.checkpoints import find_checkpoint
from rewardkit.judging.backends.student.card import Card, Learnt
from rewardkit.judging.backends.student.network import Student, encoder_config
from rewardkit.judging.backends.torch_models import quiet_loading
from rewardkit.tuning.students.recipes import BYTES, Recipe

_HEAD_WIDTH = 64


def card_for(recipe: Recipe, axes: Mapping[str, Learnt]) -> Card:
    config = _bytes_config(recipe) if recipe.encoder == BYTES else _pretrained_config(recipe)
    return Card(
        axes=dict(axes), encoder=config.to_dict(), max_tokens=recipe.max_tokens, experts=recipe.experts
    )


def outline(recipe: Recipe, axes: Mapping[str, Learnt]) -> Student:
    """A student without weights, to count and check. No weights are downloaded for it."""
    card = card_for(recipe, axes)
    with torch.device("meta"):
        return Student(card)


def build(recipe: Recipe, axes: Mapping[str, Learnt]) -> tuple[Student, Tokenizer]:
    card = card_for(recipe, axes)
    if recipe.encoder == BYTES:
        letters = ["<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(letters)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        return Student(card), tokenizer
    place = find_checkpoint(recipe.encoder, may_be_adapter=False)
    with quiet_loading():
        encoder = AutoModel.from_pretrained(
            place.source, **place.location(), config=encoder_config(card.encoder), dtype=torch.float32
        )
    words = AutoTokenizer.from_pretrained(place.source, **place.location())
    return Student(card, encoder), words.backend_tokenizer


def _bytes_config(recipe: Recipe) -> Any:
    heads = recipe.hidden // _HEAD_WIDTH if recipe.hidden % _HEAD_WIDTH == 0 else 1
    return AutoConfig.for_model(
        "bert",
        vocab_size=257,
        hidden_size=recipe.hidden,
        num_hidden_layers=recipe.layers or 2,
        num_attention_heads=heads,
        intermediate_size=4 * recipe.hidden,
        max_position_embeddings=recipe.max_tokens,
    )


def _pretrained_config(recipe: Recipe) -> Any:
    place = find_checkpoint(recipe.encoder, may_be_adapter=False)
    try:
        stored = AutoConfig.from_pretrained(place.source, **place.location(), trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{recipe.encoder}: not an encoder that can be loaded: {error}") from None
    config = encoder_config(stored.to_dict())
    # RoBERTa's positions start after its padding token's.
    positions = config.max_position_embeddings - 2 * config.model_type.endswith("roberta")
    if recipe.max_tokens > positions:
        raise InputError(f"{recipe.encoder} reads at most {positions} tokens, not {recipe.max_tokens}")
    if recipe.layers:
        if recipe.layers > config.num_hidden_layers:
            raise InputError(f"{recipe.encoder} has {config.num_hidden_layers} layers, not {recipe.layers}")
        config.num_hidden_layers = recipe.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: recipe.layers]
    return config
