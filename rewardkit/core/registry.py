"""Names that resolve to classes only when used, so that nothing heavy loads early."""

from importlib import import_module
from typing import Any

from rewardkit.core.errors import InputError, unknown_name


class Registry:
    """Built-in `name: "module:attribute"` pairs, plus the entry points of `rewardkit.<kind>s`."""

    def __init__(self, kind: str, built_in: dict[str, str]) -> None:
        self._kind = kind
        self._built_in = built_in

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._plugins()

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._plugins()})

    def get(self, name: str) -> Any:
        target = self._built_in.get(name) or self._plugins().get(name)
        if target is None:
            raise InputError(unknown_name(self._kind, name, self.names()))
        module, _, attribute = target.partition(":")
        return getattr(import_module(module), attribute)

    def _plugins(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=f"rewardkit.{self._kind}s")}
