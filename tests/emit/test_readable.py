"""What a reader finds in a generated trainer."""

import inspect
import re

import pytest

import derive
from derive.emit.interface import OPTIONS
from derive.runtime import runtime


def source(name):
    return derive.build(name)._recipe[1]


def test_public_functions_come_before_the_kernels():
    names = re.findall(r"^def (\w+)", source("logistic"), re.MULTILINE)
    private = [name.startswith("_") for name in names]
    assert (names[0], private) == ("fit", sorted(private))


def test_fit_explains_every_option():
    doc = inspect.getdoc(derive.build("line").fit)
    for name in runtime.FitOptions.__annotations__:
        assert f"{name}: {OPTIONS[name]}" in doc


@pytest.mark.parametrize(
    ("name", "variable", "formula"),
    [
        ("logistic", "error", "-y*log(yhat) - (1 - y)*log(1 - yhat)"),
        ("logistic", "dE_dz", "-(y - ŷ)"),
        ("mlp", "dh_dz", "1 - h²"),
        ("dose_response", "dr_dbottom", "1 - share"),
    ],
)
def test_a_rearranged_line_has_the_usual_formula_beside_it(name, variable, formula):
    comment = re.escape(f"# {formula}")
    assert re.search(
        rf"{comment}\n *{variable} = | {variable} = .*{comment}", source(name)
    )
