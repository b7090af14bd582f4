import re
from pathlib import Path

import joblib
from threadpoolctl import threadpool_limits

PAGE = Path(__file__).parents[2] / "docs" / "integrations.md"


def test_the_examples_run_in_order(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # LightGBM counts its threads so
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    names = {}
    with joblib.parallel_config("sequential"), threadpool_limits(1):
        exec("\n".join(blocks), names)
    assert abs(names["found"].fun - names["fit"].objective) < 1e-8
