"""Knowing each benchmark's files by their rows, so that a wrong file is refused by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rewardkit.core.columns import as_structure, cell, find_column
from rewardkit.core.errors import InputError
from rewardkit.data.tables import Row, read_rows
from rewardkit.data.text_files import stem_of, user_path

Cells = Mapping[str, Any]
_SUFFIXES = (".json", ".jsonl", ".parquet")


@dataclass(frozen=True)
class Shape:
    what: str
    columns: tuple[str, ...]
    test: Callable[[Cells], bool] = lambda _: True

    def fits(self, cells: Cells) -> bool:
        return all(find_column(cells, column) for column in self.columns) and self.test(cells)


class File(NamedTuple):
    path: Path
    shape: Shape
    rows: list[Row]

    @property
    def stem(self) -> str:
        return stem_of(self.path)

    @property
    def is_results(self) -> bool:
        """A run folder's items repeat its generations, and have an empty text where there was none."""
        return self.path.name == "items.jsonl" and self.path.with_name("manifest.json").is_file()

    def only_row(self) -> Row:
        if len(self.rows) > 1:
            raise InputError(f"{self.rows[1].source}: {self.shape.what} should be one object")
        return self.rows[0]


def _lists_texts(cells: Cells) -> bool:
    chosen = as_structure(cell(cells, "chosen"))
    return isinstance(chosen, list) and bool(chosen) and all(isinstance(text, str) for text in chosen)


def _one_text(cells: Cells) -> bool:
    return isinstance(cell(cells, "chosen"), str) or not _lists_texts(cells)


def _has_styles(cells: Cells) -> bool:
    return _lists_texts(cells) and not find_column(cells, "num_correct")


def _names_subsets(*subsets: str) -> Callable[[Cells], bool]:
    return lambda cells: any(isinstance(cells.get(subset), int | float) for subset in subsets)


_PAIR = ("prompt", "chosen", "rejected")
PAIRS = Shape("preference pairs", ("chosen", "rejected"), _one_text)
LLMBAR = Shape("LLMBar's pairs", ("input", "output_1", "output_2", "label"))
LLMBAR_RESULTS = Shape("LLMBar's recorded results", (*LLMBAR.columns, "results"))
JUDGEBENCH = Shape("JudgeBench's pairs", ("pair_id", "question", "response_A", "response_B", "label"))
JUDGEBENCH_OUTPUTS = Shape("JudgeBench's recorded outputs", (*JUDGEBENCH.columns, "judgments"))
REWARDBENCH = Shape("RewardBench's pairs", (*_PAIR, "subset"), _one_text)
REWARDBENCH_SCORES = Shape(
    "RewardBench's recorded scores", ("subset", "results"), lambda cells: "num_correct" not in cells
)
REWARDBENCH_SUMMARY = Shape(
    "RewardBench's accuracies by subset", (), _names_subsets("alpacaeval-easy", "llmbar-natural", "math-prm")
)
REWARDBENCH2 = Shape("RewardBench 2's examples", (*_PAIR, "subset", "num_correct"), _lists_texts)
REWARDBENCH2_SCORES = Shape("RewardBench 2's recorded scores", ("id", "subset", "scores", "num_correct"))
REWARDBENCH2_SUMMARY = Shape("RewardBench 2's scores by subset", ("Factuality", "Precise IF", "Focus"))
RM_BENCH = Shape("RM-Bench's examples", _PAIR, _has_styles)
RM_BENCH_SCORES = Shape("RM-Bench's recorded scores", (*_PAIR, "score_chosen", "score_rejected"), _has_styles)
RM_BENCH_SUMMARY = Shape("RM-Bench's final result", ("chat", "math", "code", "safety", "total_avg_acc"))
HEALTHBENCH = Shape("HealthBench's examples", ("prompt_id", "prompt", "rubrics"))
HEALTHBENCH_RESPONSES = Shape("HealthBench's graded responses", (*HEALTHBENCH.columns, "responses"))
HEALTHBENCH_GRADES = Shape("HealthBench's grades", ("prompt_id", "criteria_met"))
HEALTHBENCH_RESULTS = Shape("HealthBench's results from simple-evals", ("metadata", "convos"))
MT_QUESTIONS = Shape("MT-Bench's questions", ("question_id", "turns"))
MT_ANSWERS = Shape("MT-Bench's answers", ("question_id", "choices"))
MT_SINGLE = Shape("MT-Bench's single judgements", ("question_id", "model", "score", "judgment"))
MT_PAIR = Shape(
    "MT-Bench's pairwise judgements", ("question_id", "model_1", "model_2", "g1_winner", "g2_winner")
)
ALPACA_OUTPUTS = Shape("AlpacaEval's model outputs", ("instruction", "output"))
ALPACA_ANNOTATIONS = Shape("AlpacaEval's annotations", ("instruction", "output_1", "output_2", "preference"))
LM_EVAL_RESULTS = Shape("lm-eval's results", ("results", "configs", "higher_is_better"))
LM_EVAL_SAMPLES = Shape("lm-eval's samples", ("doc_id", "filter", "doc_hash", "prompt_hash", "target_hash"))

_KNOWN = sorted((s for s in list(globals().values()) if isinstance(s, Shape)), key=lambda s: -len(s.columns))


def read_files(sources: Iterable[str | Path], *shapes: Shape) -> list[File]:
    """The named files, which must have one of the shapes, and those in the named folders that have one."""
    files: dict[Path, File] = {}
    for path in (user_path(source) for source in sources):
        found = files_in(path, *shapes) if path.is_dir() else [_read(path, shapes)]
        if not found:
            raise InputError(f"{path}: no file in this folder holds {_wanted(shapes)}")
        files |= {file.path.resolve(): file for file in found}
    return list(files.values())


def files_in(folder: Path, *shapes: Shape) -> list[File]:
    """Recorded outputs repeat a data set's columns, so they serve as data only where nothing else does."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    firsts = {path: next(read_rows(path)).cells for path in paths}
    fitting = [path for path, cells in firsts.items() if any(shape.fits(cells) for shape in shapes)]
    exact = [path for path in fitting if _recognised(firsts[path]) in shapes]
    return [_read(path, shapes) for path in exact or fitting]


def nearby(path: Path, *names: str, levels: int = 0) -> Path | None:
    """The first of these files that lies in a folder, beside a file, or up to `levels` folders higher."""
    folders = [path.absolute(), *path.absolute().parents][not path.is_dir() :][: levels + 1]
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def by_example(file: File) -> Iterator[Row]:
    """Rows, also from one object that holds a list for each column, as RewardBench saves its scores."""
    for row in file.rows:
        if not isinstance(subsets := row.cells.get("subset"), list):
            yield row
            continue
        lists = {key: value for key, value in row.cells.items() if isinstance(value, list)}
        if short := next((key for key, value in lists.items() if len(value) != len(subsets)), None):
            raise InputError(f"{file.path}: {short!r} has {len(lists[short])} entries, not {len(subsets)}")
        for n in range(len(subsets)):
            cells = row.cells | {key: value[n] for key, value in lists.items()}
            yield Row(f"{file.path}, example {n + 1}", cells)


def _read(path: Path, shapes: Sequence[Shape]) -> File:
    rows = list(read_rows(path))
    shape = next((shape for shape in shapes if shape.fits(rows[0].cells)), None)
    if shape is None:
        other, has = _recognised(rows[0].cells), ", ".join(str(key)[:40] for key in list(rows[0].cells)[:12])
        found = f"it looks like {other.what}" if other else f"its first row has: {has or 'nothing'}"
        raise InputError(f"{path}: this file does not hold {_wanted(shapes)}; {found}")
    for row in rows:
        if not shape.fits(row.cells):
            missing = next((column for column in shape.columns if not find_column(row.cells, column)), None)
            cause = f"no column {missing!r}, which" if missing else "not the form that"
            raise InputError(f"{row.source}: {cause} {shape.what} have")
    return File(path, shape, rows)


def _recognised(cells: Cells) -> Shape | None:
    return next((shape for shape in _KNOWN if shape.fits(cells)), None)


def _wanted(shapes: Sequence[Shape]) -> str:
    return " or ".join(s.what + (f" ({', '.join(s.columns)})" if s.columns else "") for s in shapes)
