"""`rewardkit list`."""

from rewardkit.cli import flags, terminal


def listing(json: flags.Json = False) -> None:
    """List the reward presets, signals, judges and benchmarks.

    \b
    Example:
      rewardkit list
    """
    from inspect import getdoc

    from rewardkit.data.config import read_yaml
    from rewardkit.data.presets import presets
    from rewardkit.evals import BENCHMARKS
    from rewardkit.judging.backends import BACKENDS
    from rewardkit.signals import SIGNALS

    def described(folder: str) -> dict[str, str]:
        return {
            name: read_yaml(path).get("description", "").strip() for name, path in presets(folder).items()
        }

    def summary(thing: object) -> str:
        return (getdoc(thing) or "").partition("\n")[0]

    sections = {
        "rewards": described("rubrics"),
        "signals": {name: summary(SIGNALS.get(name)) for name in SIGNALS.names()},
        "judges": described("judges")
        | {f"{name}:MODEL": summary(BACKENDS.get(name)) for name in BACKENDS.names()},
        "benchmarks": {name: summary(BENCHMARKS.get(name)) for name in BENCHMARKS.names()},
    }
    if json:
        return terminal.print_json(sections)
    width = max(len(name) for section in sections.values() for name in section)
    for title, section in sections.items():
        print(title.capitalize())
        for name, description in section.items():
            print(f"  {name:{width}}  {description}")
    return None
