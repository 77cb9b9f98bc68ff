"""`rewardkit leaderboard`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rewardkit.cli import flags, terminal

if TYPE_CHECKING:
    from rewardkit.reports.results import Board


def leaderboard(
    runs: Annotated[list[Path], Argument(metavar="RUNS...", help="Run folders, or folders that hold them.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="A .csv, .md, .html or .json file.")] = None,
    labels: Annotated[
        str | None,
        Option(metavar="FILE", help="People's scores of a few random examples, to correct the judge's bias."),
    ] = None,
    json: flags.Json = False,
) -> None:
    """Merge runs that share a judge, prompts and data into one ranking.

    \b
    Example:
      rewardkit leaderboard runs/ablationbench --out board.html
    """
    from rewardkit.data.writing import check_output
    from rewardkit.evals.leaderboard import build_board, write_board
    from rewardkit.evals.runs import read_runs

    found = read_runs(runs)
    board = build_board(found)
    if labels:
        from rewardkit.evals.correction import corrected, read_labels

        board = corrected(board, read_labels(labels, board))
    if out:
        stored = [file for run in found if run.folder for file in run.folder.glob("*.json*")]
        check_output(out, [*stored, *filter(None, [labels])])
        write_board(board, out)
    show(board, json)


def show(board: "Board", as_json: bool) -> None:
    from rewardkit.reports import tables

    if as_json:
        terminal.print_json(tables.as_json(board))
    else:
        print(f"\n{tables.plain_table(tables.main_table(board))}\n", flush=True)
        if ties := [f"{c.higher} and {c.lower} on {c.task}" for c in board.comparisons if not c.differs]:
            print(f"Paired tests cannot tell apart: {'; '.join(ties)}.\n", flush=True)
        for section in board.sections:
            if section.table:
                print(f"{section.title}. {section.text}\n\n{tables.plain_table(section.table)}\n", flush=True)
    for note in board.notes:
        terminal.say(note)
