import errno

import pytest

from rewardkit import InputError
from rewardkit.data.writing import csv_text, file_name, write_jsonl


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def rows():
        yield {"a": 1}
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(InputError, match="No space left"):
        write_jsonl(tmp_path / "out.jsonl", rows())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.jsonl", "old")]


def test_text_is_not_a_spreadsheet_formula_and_numbers_stay_numbers():
    assert (
        csv_text([{"model": "=1+1", "note": " @x", "score": -35.0}]) == "model,note,score\n'=1+1,' @x,-35.0\n"
    )


@pytest.mark.parametrize(("name", "safe"), [("../../etc/x", "etc-x"), ("hf:a/b", "hf-a-b"), ("..", "model")])
def test_a_models_name_cannot_leave_the_folder(name, safe):
    assert file_name(name) == safe
