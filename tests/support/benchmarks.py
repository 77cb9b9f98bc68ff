"""Reading `rewardkit eval --json`, and scripted judges for its benchmarks."""

import json


def figures(row, *names):
    return [row["metrics"][name]["value"] for name in names]


def printed(row, *names, digits=2):
    return [f"{value:.{digits}f}" for value in figures(row, *names)]


def by_model(ran):
    return {row["model"]: row for row in ran.json["rows"]}


def winner(side):
    return json.dumps({"reason": "because", "winner": side})


def prefers_good(call):
    """The response that says "good" more often wins, or is rated by that count."""
    counts = [text.count("good") for text in call.fenced("response")]
    if len(counts) == 1:
        return json.dumps({"reason": "because", "score": 1 + min(9, counts[0])})
    return winner("tie" if counts[0] == counts[1] else "AB"[counts[1] > counts[0]])


def characters(sample):
    return len(sample.text)


def write_length_reward(folder):
    path = folder / "characters.yaml"
    path.write_text("type: python\nfunction: tests.support.benchmarks:characters\n")
    return path
