"""`rewardkit study`."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from rewardkit.cli import flags, terminal
from rewardkit.core.errors import require_extra


def study(
    config: Annotated[Path, Argument(metavar="CONFIG", help="A YAML file; see examples/study.")],
    out: flags.RunFolder = None,
    overrides: flags.Overrides = None,
    judge: flags.Judge = None,
    columns: flags.ColumnsOfAnyTable = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    dry_run: flags.CheckOnly = False,
    json: flags.Json = False,
) -> None:
    """Train arms that differ only in their overrides, over seeds, and compare them. It resumes.

    \b
    Example:
      rewardkit study examples/study/sdar.yaml
    """
    from rewardkit.cli.allocator import keep_freed_memory
    from rewardkit.data.writing import check_output, write_json, write_text
    from rewardkit.judging.pool import Pool
    from rewardkit.reports.tables import plain_table
    from rewardkit.training import stages
    from rewardkit.training.arguments import has_gpu
    from rewardkit.training.plan import make_plan
    from rewardkit.training.study import report
    from rewardkit.training.study.design import design_warnings, read_study
    from rewardkit.training.study.results import Result

    out = out or Path("runs", config.stem)
    check_output(out, folder=True)
    trials = read_study(config, out, overrides or ())
    pool = Pool(flags.run_options(base_url, concurrency, max_cost, no_cache))
    plans = [make_plan(trial.config, trial.raw, trial.folder, pool, judge) for trial in trials]
    require_extra("train", "training", "torch", "trl", "peft", "datasets")
    if not has_gpu():
        keep_freed_memory()
    runs = []
    with redirect_stdout(sys.stderr):
        for plan in plans:
            stages.check(plan)
        for warning in design_warnings(trials):
            terminal.say(warning)
        for number, (trial, plan) in enumerate(zip(trials, plans, strict=True), 1):
            terminal.say(f"Run {number} of {len(trials)}: {trial.arm}, seed {trial.seed}")
            if not dry_run:
                runs.append(Result(trial, stages.run(plan, terminal.say, keep_stops=True)))
    if int(os.environ.get("RANK", "0")):
        return
    if dry_run:
        if json:
            terminal.print_json({"dry_run": True, "runs": [{"arm": t.arm, "seed": t.seed} for t in trials]})
        return
    write_json(out / "study.json", summary := report.as_json(runs))
    write_text(out / "report.html", report.page(config.stem, runs))
    if json:
        terminal.print_json(summary)
    else:
        print(f"\n{plain_table(report.figure_table(runs))}\n\n{plain_table(report.contrast_table(runs))}\n")
    for note in report.notes(runs):
        terminal.say(note)
    terminal.say(f"Wrote {out / 'report.html'}")
    raise Exit(terminal.CHECK_FAILED if any(run.stopped for run in runs) else 0)
