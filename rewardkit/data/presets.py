"""Finding what ships in `judges/`, `rubrics/` and `benchmarks/`."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(folder: str) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    in_wheel = _PACKAGE / "_bundled" / folder
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / folder


@cache
def presets(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled(folder).glob("*.yaml"))}


@cache
def prompt(name: str) -> str:
    """A judge prompt from `rubrics/prompts/`."""
    return (bundled("rubrics") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def is_yaml_path(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml", ".json"))
