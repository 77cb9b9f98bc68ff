"""A plain Python function as a signal."""

import ast
import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from numbers import Real
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator

from rewardkit.core.columns import cell, find_column
from rewardkit.core.encoding import digest
from rewardkit.core.errors import Unscorable, excerpt
from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.core.signal import Verifier

_GIVEN: dict[str, Callable[[Sample], Any]] = {
    "sample": lambda sample: sample,
    "prompt": lambda sample: sample.prompt_text,
    "response": lambda sample: sample.text,
    "completion": lambda sample: sample.text,
    "text": lambda sample: sample.text,
}


class PythonFunction(Verifier):
    """Your own function. Its parameters name what it gets: `response`, `prompt`, `sample` or a column."""

    function: Callable[..., Any] | str
    """The function, or `package.module:name`, or `file.py:name` beside the spec."""

    @field_validator("function")
    @classmethod
    def _can_be_called(cls, function: Any, info: ValidationInfo) -> Any:
        if isinstance(function, str):
            home, _, name = function.rpartition(":")
            if home.endswith(".py"):  # kept as text, so that the reward pickles
                function = f"{((info.context or {}).get('folder', Path()) / home).resolve()}:{name}"
        if inspect.iscoroutinefunction(_find(function)):
            raise ValueError("an async function cannot be a signal; write a plain one")
        return function

    @property
    def bounds(self) -> tuple[float, float]:
        return (float("-inf"), float("inf"))

    def code_hash(self) -> str:
        """Of the function's whole file, since it may call others there. Comments and layout do not count."""
        function = inspect.unwrap(_find(self.function))
        try:
            code = ast.unparse(ast.parse(inspect.getsource(inspect.getmodule(function) or function)))
        except (OSError, TypeError, SyntaxError):  # typed at a prompt, or built in
            code = ""
        return digest([getattr(function, "__name__", ""), code])[:12]

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        found = inspect.signature(_find(self.function)).parameters
        return {name: p for name, p in found.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}

    def check(self, sample: Sample) -> None:
        self._arguments(sample)

    def measure(self, sample: Sample) -> float | Score:
        arguments = self._arguments(sample)
        by_position = [arguments.pop(n) for n, p in self._parameters.items() if p.kind is p.POSITIONAL_ONLY]
        try:
            result = _find(self.function)(*by_position, **arguments)
        except Exception as error:
            raise Unscorable(f"the function raised {type(error).__name__}: {error}") from None
        result = result.item() if getattr(result, "shape", None) == () else result
        if isinstance(result, Score):
            return result
        if not isinstance(result, Real):
            raise Unscorable(f"the function returned {excerpt(result)}, not a number")
        return float(result)

    def _arguments(self, sample: Sample) -> dict[str, Any]:
        arguments = {}
        for name, parameter in self._parameters.items():
            if name in _GIVEN:
                arguments[name] = _GIVEN[name](sample)
            elif find_column(sample.fields, name):
                arguments[name] = cell(sample.fields, name)
            elif parameter.default is not parameter.empty:
                arguments[name] = parameter.default
            else:  # `lambda s: ...` means the sample; among several parameters it is a missing column
                arguments[name] = sample if len(self._parameters) == 1 else sample.need(name)
        return arguments


def _find(function: Callable[..., Any] | str) -> Callable[..., Any]:
    return _imported(function) if isinstance(function, str) else function


@cache
def _imported(target: str) -> Callable[..., Any]:
    home, _, name = target.rpartition(":")
    if not home:
        raise ValueError(f"write a function as `package.module:name` or `file.py:name`, not {target!r}")
    try:
        if home.endswith(".py") and (spec := spec_from_file_location(f"_signal_{digest(home)[:8]}", home)):
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)  # type: ignore[union-attr]
        else:
            module = import_module(home)
        function: Callable[..., Any] = getattr(module, name)
    except Exception as error:
        raise ValueError(f"cannot load {target}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise ValueError(f"{target} is not a function")
    return function
