import pytest

from tests.support.benchmarks import prefers_good


@pytest.fixture
def rescore(cli):
    return lambda benchmark, *paths: cli("eval", benchmark, "--json", "--out", "out", "--recorded", *paths)


@pytest.fixture
def judge(cli, server):
    """Run a benchmark with the loopback judge."""
    server.answer = prefers_good
    usual = ["--judge", "openai:judge", "--base-url", server.url, "--out", "out", "--json"]
    return lambda benchmark, *arguments: cli("eval", benchmark, *usual, *arguments)
