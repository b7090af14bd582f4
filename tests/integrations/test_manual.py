import re
from pathlib import Path

import joblib

PAGE = Path(__file__).parents[2] / "docs" / "integrations.md"


def test_the_examples_run_in_order():
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    names = {}
    with joblib.parallel_config("sequential"):
        exec("\n".join(blocks), names)
    assert abs(names["found"].fun - names["fit"].objective) < 1e-8
