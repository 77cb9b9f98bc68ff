import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_documented_command_gives_the_committed_files(shared, tmp_path):
    runpy.run_path(str(ROOT / "tools/leaderboards.py"))["main"](shared / "judging", tmp_path / "boards")
    written = sorted((tmp_path / "boards").iterdir())
    assert len(written) == 7
    for file in written:
        assert file.read_text() == (ROOT / "leaderboards" / file.name).read_text()
