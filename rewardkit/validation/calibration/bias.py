"""What sways a judge more than it sways people: a response's position, and its length."""

import numpy as np

from rewardkit.core.chat import as_content, final_text
from rewardkit.core.columns import cell
from rewardkit.core.errors import InputError
from rewardkit.core.sample import Sample
from rewardkit.reports.findings import Finding, not_checked, shown
from rewardkit.stats.agreement import partial_spearman
from rewardkit.stats.clustered import Array, Share, clustered_share, ratio_interval
from rewardkit.stats.intervals import Estimate
from rewardkit.stats.resampling import bootstrapped
from rewardkit.validation.calibration.figures import MIN_ITEMS, Estimates
from rewardkit.validation.calibration.labels import People
from rewardkit.validation.calibration.verdicts import Verdicts

Result = tuple[Estimates, list[Finding]]


def biases(people: People, verdicts: Verdicts) -> Result:
    if people.scale.kind == "category":
        return {}, []
    results = [_length(people, verdicts.values, lengths(people))]
    if people.scale.kind == "pairwise":
        results.append(_position(people, verdicts))
    return {k: v for figures, _ in results for k, v in figures.items()}, [
        f for _, own in results for f in own
    ]


def lengths(people: People) -> Array | None:
    """Each response's characters; of a pair, the first's less the second's. None without the texts."""
    rows = people.sheet.items.values()
    try:
        if people.scale.kind != "pairwise":
            return np.array([len(Sample.from_row(row.cells).text) for row in rows], float)
        sides = [
            [len(final_text(as_content(cell(row.cells, side)))) for row in rows]
            for side in people.pair_columns or ()
        ]
    except InputError:
        return None
    return np.array(sides[0], float) - np.array(sides[1]) if sides else None


def _length(people: People, values: Array, sizes: Array | None) -> Result:
    if sizes is None:
        return {}, [not_checked("length_bias", "the table does not hold the responses")]
    if people.scale.kind == "pairwise":
        toward_longer = np.where(sizes == 0, np.nan, np.sign(sizes))
        return _excess("length_bias", "the longer response", (values - people.means) * toward_longer, people)
    known = ~np.isnan(values)
    values, sizes, means = values[known], sizes[known], people.means[known]
    found = bootstrapped(
        lambda rows: {"length_bias": partial_spearman(values[rows], sizes[rows], means[rows])},
        people.clusters[known],
    )
    if found["length_bias"].low is None:
        return {}, [not_checked("length_bias", "the lengths, the labels or the verdicts do not vary")]
    message = (
        f"With people's label held fixed, its rank correlation with length is {shown(found['length_bias'])}."
    )
    return found, [_finding("length_bias", found["length_bias"], message)]


def _position(people: People, verdicts: Verdicts) -> Result:
    if verdicts.orders is None:
        return _excess("position_bias", "the first response", verdicts.values - people.means, people)
    first, second = verdicts.orders
    figures, findings = _excess(
        "position_bias", "the one shown first", (first - second) / 2, people, "a half"
    )
    flips = clustered_share(np.abs(np.sign(np.sign(first - 0.5) - np.sign(second - 0.5))), people.clusters)
    return figures | {"verdicts_that_change_with_order": flips}, findings


def _excess(check: str, what: str, gaps: Array, people: People, than: str = "how often people do") -> Result:
    """How much more often the judge picks a side, a tie counting half."""
    if (~np.isnan(gaps)).sum() < MIN_ITEMS:
        return {}, [not_checked(check, f"too little data, with under {MIN_ITEMS} pairs")]
    found = ratio_interval(gaps, np.ones(len(gaps)), people.clusters)
    excess = Share(found.value, found.low, found.high)
    message = f"How often it picks {what}, less {than}: {shown(excess)}."
    return {check: excess}, [_finding(check, excess, message)]


def _finding(check: str, bias: Estimate, message: str) -> Finding:
    if bias.low is None or bias.high is None:
        return not_checked(check, "too little data, with all items in one group")
    if bias.low > 0 or bias.high < 0:
        advice = {
            "length_bias": "Tell the judge to disregard length, or offset it with a length signal.",
            "position_bias": "Judge each pair in both orders, as the `pairwise` signal does.",
        }
        return Finding(check, "warn", message, advice[check])
    return Finding(check, "ok", f"No bias shows. {message}")
