import pytest

NODE = ["cost", "--node-price", "32.77", "--json"]


def test_the_published_table(cli):
    plan = [
        "--hours",
        "48-72",
        "--arms",
        "3",
        "--overhead",
        "40%",
        "--idle-hours",
        "48",
        "--spot-discount",
        "53.5%-65%",
    ]
    found = cli(*NODE, *plan).json
    published = {
        "on_demand": {
            "one_run": (1570, 2360),
            "all_runs": (4720, 7080),
            "with_overhead": (6600, 9900),
            "idle": (1573, 1573),
        },
        "spot": {"one_run": (550, 1100), "all_runs": (1650, 3300), "with_overhead": (2300, 4600)},
    }
    for column, items in published.items():
        for item, span in items.items():
            assert tuple(found[column][item].values()) == pytest.approx(span, rel=0.006)


def test_judge_calls_are_priced_and_get_no_spot_discount(cli):
    judge = ["--judge", "claude-sonnet-4-6", "--judge-calls", "1000", "--seeds", "2"]
    found = cli(*NODE, "--hours", "1", "--spot-discount", "0.5", *judge).json
    assert found["spot"]["total"]["low"] == pytest.approx(2 * (32.77 / 2 + 6))


def test_a_projection_does_not_multiply_the_start_up(cli, jsonl):
    log = jsonl(
        "log.jsonl", [{"step": n, "hours": 0.5 + 0.01 * n, "judge_cost": 0, "loss": 0} for n in range(1, 6)]
    )
    assert cli(*NODE, "--from-run", log, "--steps", "1000").json["hours"] == pytest.approx(
        {"low": 10.5, "high": 10.5}
    )


@pytest.mark.parametrize(
    "flags",
    [[], ["--hours", "-3"], ["--hours", "1", "--spot-discount", "60"], ["--hours", "1", "--overhead", "40"]],
)
def test_doubtful_inputs_are_refused(cli, flags):
    assert cli(*NODE, *flags).code == 2
