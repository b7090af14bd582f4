import json
from math import isfinite

import pytest

from benchmarks.accuracy import CASES, ORDERS, score


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("accuracy.json", (100, 99.7, 100)),
        ("accuracy_unseen.json", (99.85, 99.85, 99.85)),
    ],
)
def test_modules_keep_twelve_digits(name, least):
    result = score(json.loads((CASES / name).read_text("utf-8"))["cases"])
    for order, percent in zip(ORDERS, least, strict=True):
        assert result.percent(order) >= percent, result.misses
    if name == "accuracy.json":
        assert [miss for miss in result.misses if not isfinite(miss[4])] == []
