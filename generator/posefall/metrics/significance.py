"""The t-tests of the viewpoint paper's first experiment."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scipy.stats import ttest_ind, ttest_rel


class Comparison(NamedTuple):
    t: float
    p: float  # two-tailed


def realism_tests(scores: Mapping[tuple[str, str], Sequence[float]]) -> dict[str, Comparison]:
    """`scores` has one figure for each run, by realism (`low`, `high`) and test set (`real`, `synthetic`).

    The paper calls its tests between the test sets paired, and its figures fit unpaired ones, so both are given.
    """
    results = {"low against high realism, on real pictures": ttest_ind(scores["low", "real"], scores["high", "real"])}
    for realism in ("low", "high"):
        for name, test in (("unpaired", ttest_ind), ("paired", ttest_rel)):
            title = f"synthetic against real pictures, {realism} realism, {name}"
            results[title] = test(scores[realism, "synthetic"], scores[realism, "real"])
    return {title: Comparison(float(result.statistic), float(result.pvalue)) for title, result in results.items()}
