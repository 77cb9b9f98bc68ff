"""`rewardkit train`."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rewardkit.cli import flags, terminal
from rewardkit.core.errors import require_extra

if TYPE_CHECKING:
    from rewardkit.training.plan import PlannedStage


def train(
    config: Annotated[Path, Argument(metavar="CONFIG", help="A YAML file; see examples/training.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: the config's, else runs/NAME.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one value of the config.")
    ] = None,
    judge: flags.Judge = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the config, data and reward; train nothing.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Train a model with TRL. The same command resumes a stopped run.

    \b
    Example:
      rewardkit train examples/training/cpu.yaml --set stages.grpo.args.max_steps=10
    """
    from rewardkit.data.writing import check_output
    from rewardkit.judging.pool import Pool, run_options
    from rewardkit.training import stages
    from rewardkit.training.config import read_config
    from rewardkit.training.plan import make_plan

    settings, raw = read_config(config, overrides or ())
    out = out or settings.out or Path("runs", config.stem)
    check_output(out, folder=True)
    pool = Pool(
        run_options(base_url=base_url, concurrency=concurrency, max_cost=max_cost, cache=not no_cache)
    )
    plan = make_plan(settings, raw, out, pool, judge)
    require_extra("train", "training", "torch", "trl", "peft", "datasets")
    with redirect_stdout(sys.stderr):  # the trainer prints its logs, and they are progress
        stages.check(plan)
        if not dry_run:
            stages.run(plan, terminal.say)
    if int(os.environ.get("RANK", "0")):
        return
    summaries = [
        {"stage": s.name, "rows": len(s.rows)} | ({} if dry_run else _outcome(s)) for s in plan.stages
    ]
    terminal.say_usage(pool.usage)
    if json:
        terminal.print_json({"stages": summaries})
    else:
        for summary in summaries:
            _print(summary)


def _outcome(stage: "PlannedStage") -> dict[str, Any]:
    from rewardkit.core.encoding import from_json
    from rewardkit.training import bank

    outcome: dict[str, Any] = {"model": stage.folder.final}
    if history := bank.read_history(stage.folder.validation):
        outcome["validation"] = [{key: row[key] for key in ("step", "n", "metrics")} for row in history]
        outcome["change"] = bank.change(history[0], history[-1])
    if (record := stage.folder.best / "validation.json").exists():
        outcome["best"] = {"model": stage.folder.best, "step": from_json(record.read_bytes())["step"]}
    return outcome


def _print(summary: dict[str, Any]) -> None:
    from rewardkit.reports.tables import plain_table

    ending = f"the model is in {summary['model']}" if "model" in summary else "ready to train"
    print(f"{summary['stage']}: {summary['rows']:,} rows; {ending}")
    if history := summary.get("validation"):
        shown = [history[0], history[-1]][: len(history)]
        names = dict.fromkeys(["value", *(name for row in shown for name in row["metrics"])])
        rows = [
            [name, *(r["metrics"][name].text(3) if name in r["metrics"] else "n/a" for r in shown)]
            for name in names
        ]
        header = [f"{history[0]['n']} held-out prompts", *(f"step {row['step']}" for row in shown)]
        print(f"\n{plain_table([header, *rows])}\n")
        print(f"Change in value, prompt by prompt: {summary['change'].text(3)}")
    if best := summary.get("best"):
        print(f"The best checkpoint, of step {best['step']}, is in {best['model']}")
