import rewardkit as rk

RUBRIC = {"criteria": ["Says red", "Says green"]}


def judged(server, spec=RUBRIC, *, backend="openai", options=None, **judge):
    """A reward judged by the loopback server."""
    return rk.load(spec, judge={"model": f"{backend}:m", "base_url": server.url, **judge}, **(options or {}))


def rows(count):
    """Distinct responses, whose right scores under RUBRIC are `right(count)`."""
    return [
        {"prompt": "Colours?", "response": f"{('blue', 'red', 'red green')[n % 3]} {n}"} for n in range(count)
    ]


def right(count):
    return [n % 3 / 2 for n in range(count)]


def values(scores):
    return [score.value for score in scores]
