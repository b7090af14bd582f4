"""The head of `train`'s report: the parts that columns played, and the formula."""

import textwrap
from collections.abc import Mapping
from typing import Any

from derive.errors import printable
from derive.results.report import aligned
from derive.workbench.dataset import Dataset
from derive.workbench.weighing import Weighing
from derive.workbench.wording import counted


def describe_data(dataset: Dataset, weighing: Weighing) -> str:
    """Say which rows and columns are used, and which are not."""
    table = dataset.selection.table
    head = f"{table.name}: {counted(dataset.selection.rows, 'row')}"
    if not table.has_header:
        head += ", and no header: the columns are numbered from 0"
    parts = [(part, printable(text)) for part, text in weighing.among(dataset.parts())]
    body = "\n".join([*aligned(parts, "<<"), *dataset.selection.notes])
    return f"{head}\n{textwrap.indent(body, '  ')}"


def formulas(spec: Mapping[str, Any]) -> list[str]:
    """Return the model, and the named steps without which it cannot be read."""
    first = {"yhat": spec["model"]} if "model" in spec else {"E": spec["loss"]}
    steps = {**first, **spec.get("define", {})}
    return [f"{name} = {' '.join(str(text).split())}" for name, text in steps.items()]
