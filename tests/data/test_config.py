import pytest

from rewardkit import InputError
from rewardkit.data.config import read_yaml

BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def test_scalars_are_read_as_they_were_meant(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "a: no\nb: 1e-3\nc: 007\nd: 1:30\ne: '2'\nf: True\ng: &g {x: 1}\nh: {<<: *g, y: 2}"
    )
    expected = {"a": "no", "b": 0.001, "c": "007", "d": "1:30", "e": "2", "f": True}
    assert read_yaml(tmp_path / "a.yaml") == expected | {"g": {"x": 1}, "h": {"x": 1, "y": 2}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is already on line 1"),
        ("a: 1\n\tb: 2", "line 2: not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "tags are not allowed"),
        ("a: &a [*a]", "expands past"),
        (BOMB, "expands past"),
        (r'a: "\U00FFFFFF"', "names no character"),
        (r'a: "\UFFFFFFFF"', "names no character"),
        ("- a", "expected a mapping"),
        ("a: 1\nb: {c: 1, d:2}", "line 2: 'd:2' has no value"),
        ("a: {text: red, green and blue, weight: 2}", "'green and blue' has no value"),
        ("a:\n  - Quotes ticket #123 in full", "line 2: '#' starts a comment"),
        ("a:\n  - Names the fuse\n   - Says replace", "line 2: the next '- ' is indented too far"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")


def test_comments_blanks_and_tabs_in_json_are_no_slips(tmp_path):
    (tmp_path / "a.yaml").write_text("a: 2 #why\nb: two words # why\nc: {d: , e: null}\nf:")
    assert read_yaml(tmp_path / "a.yaml") == {
        "a": 2,
        "b": "two words",
        "c": {"d": None, "e": None},
        "f": None,
    }
    (tmp_path / "a.json").write_text('{\n\t"a": [\n\t\t"x\\ty"]}')
    assert read_yaml(tmp_path / "a.json") == {"a": ["x\ty"]}


def test_an_emoji_as_json_writes_it_is_one_character(tmp_path):
    (tmp_path / "a.json").write_text(r'{"\ud83d\ude00": ["\ud83d\ude00", "\ud83d"]}')
    assert read_yaml(tmp_path / "a.json") == {"😀": ["😀", "\ud83d"]}
