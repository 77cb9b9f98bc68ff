import gzip
import json

import pandas as pd
import pytest

from rewardkit import InputError
from rewardkit.data import text_files
from rewardkit.data.tables import read_samples

ROWS = [
    {"id": "007", "prompt": "a, b; c", "response": "NA"},
    {"id": "8", "prompt": "مرحبا", "response": 'x\n"y"'},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def delimited(mark):
    return f'id{mark}prompt{mark}response\n007{mark}"a, b; c"{mark}NA\n8{mark}مرحبا{mark}"x\n""y"""\n'


def read(table):
    return [{"id": s.id, "prompt": s.prompt, "response": s.response} for s in read_samples(table)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL.encode()),
        ("a.jsonl", JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.jsonl", JSONL.encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())),
        ("a.json", json.dumps(ROWS, indent=2).encode()),
        ("a.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS).encode()),
        ("a.txt", JSONL.encode()),
        ("a.csv", delimited(",").encode("utf-8-sig")),
        ("a.CSV", delimited(";").encode()),
        ("a.csv", ("sep=;\n" + delimited(";")).encode()),
        ("a.tsv", delimited("\t").encode("utf-16")),
        ("a.csv", ("Replies, May,\n,,\n" + delimited(",") + ",,\n").encode()),
        ("a.csv", delimited(",").replace("id,prompt,response", "ID , Prompt,Response").encode()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == ROWS


def test_parquet_and_data_frames(tmp_path):
    pd.DataFrame(ROWS).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == read(pd.DataFrame(ROWS)) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"response": "a"}\n\n{"response": "b\n', "a.jsonl, line 3: not valid JSON"),
        ("a.jsonl", b'{"response": "a"}\n"text"\n', "line 2: a row must be an object"),
        ("a.jsonl", b'{"response": "a"}\n{"response": "caf\xe9"}\n', "line 2: not UTF-8"),
        ("a.jsonl", b'{"a":' * 100_000, "line 1: not valid JSON"),
        ("a.jsonl", b"\n", "has no rows"),
        ("a.csv", b"", "has no rows"),
        ("a.csv", b"prompt,response\na,b,c\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", b'prompt,response\na,"b\nc,d\n', "line 2: broken quoting"),
        ("a.csv", b"response,Response\na,b\n", "'response' appears twice"),
        ("a.parquet", b"nonsense", "not a readable Parquet file"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-12], "cannot be read"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_ROW", 100)
    monkeypatch.setattr(text_files, "_PIECE", 16)
    (tmp_path / "a.jsonl").write_text(json.dumps({"response": "a" * 200}))
    with pytest.raises(InputError, match="line 1: longer than the limit"):
        read(tmp_path / "a.jsonl")
