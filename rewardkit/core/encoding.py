"""JSON bytes and content hashes, for text as models really write it."""

import hashlib
import json
from typing import Any

import orjson


def to_json(value: Any, *, indent: bool = False) -> bytes:
    """UTF-8 JSON. Values that JSON lacks, such as dates, are written as text."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    try:
        return orjson.dumps(value, default=str, option=options)
    except TypeError:  # a lone surrogate or a huge integer, which only the standard library takes
        return json.dumps(value, default=str, indent=2 if indent else None).encode()


def from_json(text: str | bytes) -> Any:
    """Raises `ValueError` on anything that is not JSON."""
    try:
        return orjson.loads(text)
    except ValueError:  # the standard library also takes lone surrogates and NaN
        try:
            return json.loads(text)
        except RecursionError:
            raise ValueError("nested too deeply") from None


def digest(value: Any) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()


def well_formed(text: str) -> str:
    """Replace lone surrogates, which a cut-off emoji leaves and which no tokenizer or server takes."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
