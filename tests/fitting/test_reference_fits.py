import json
from pathlib import Path

import numpy as np
import pytest

import derive
from benchmarks.reference_fits import digits, nist, published

NONLINEAR = """Bennett5 BoxBOD Chwirut1 DanWood ENSO Gauss1 Gauss3 Hahn1 Lanczos1
Lanczos3 MGH10 MGH17 Misra1a Misra1b Misra1d Nelson Rat42 Thurber"""
LINEAR = """Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3
Wampler4 Wampler5"""
PUBLISHED = """randhie_poisson randhie_negbin anes96_multinomial stackloss_huber
engel_median engel_q75 tobin_tobit motors_weibull"""
FAULTS = json.loads((Path(__file__).parents[1] / "cases/faults.json").read_text())
OPTIMA = [case for case in FAULTS["cases"] if "optimum" in case["right_answer"]]


@pytest.mark.parametrize("name", NONLINEAR.split())
def test_nist_nonlinear_is_right_from_both_starts_in_any_units(shared_data, name):
    reference = nist(shared_data / "nist_nls", name)
    facts, trainer = reference.facts, reference.trainer
    linear = reference.listed({p.name: p.linear for p in trainer._MODEL.parameters})
    for unit in (1, 1e-9, 1e9) if linear.any() else (1,):
        scale = np.where(linear, unit, 1)
        data = {**reference.data, "y": reference.data["y"] * unit}
        for start in (facts["start1"], facts["start2"]):
            fit = trainer.fit(**data, start=reference.named(start * scale), stderr=True)
            values = reference.listed(fit.params) / scale
            errors = reference.listed(fit.stderr) / scale
            assert digits(values, facts["certified_values"]) >= 6
            needed = 2 if name == "Lanczos1" else 5
            assert digits(errors, facts["certified_sd"]) >= needed


@pytest.mark.parametrize("name", LINEAR.split())
def test_nist_linear_is_solved_stably(shared_data, name):
    reference = nist(shared_data / "nist_lls", name)
    fit = reference.trainer.fit(**reference.data, stderr=True)
    needed = {"Filip": 6.5, "Wampler4": 7, "Wampler5": 5}.get(name, 8)
    facts = reference.facts
    assert digits(reference.listed(fit.params), facts["certified_values"]) >= needed
    assert digits(reference.listed(fit.stderr), facts["certified_sd"]) >= needed
    assert not fit.redundant


def as_printed(found, printed):
    decimals = [len(np.format_float_positional(v).partition(".")[2]) for v in printed]
    allowed = np.maximum(1e-4 * np.abs(printed), 0.5 * 0.1 ** np.array(decimals))
    return (np.abs(found - printed) <= allowed).all()


@pytest.mark.parametrize("name", PUBLISHED.split())
def test_published_fits_are_reproduced_with_no_start(shared_data, name):
    reference = published(shared_data / "tables", name)
    facts, trainer = reference.facts, reference.trainer
    fit = trainer.fit(**reference.data, stderr=True)
    assert as_printed(reference.listed(fit.params), facts["published_values"])
    theirs = trainer.loss(reference.named(facts["published_values"]), **reference.data)
    ours = trainer.loss(fit.params, **reference.data)
    assert ours <= theirs * (1 + 1e-13)
    assert fit.loss == pytest.approx(ours, rel=1e-11)  # its last gain is predicted
    errors = reference.listed(fit.stderr)
    if facts["se_kind"].startswith("inverse Hessian"):
        assert as_printed(errors, facts["published_se"])
    if "published_se_stata_from_95ci" in facts:
        assert as_printed(errors, facts["published_se_stata_from_95ci"])


@pytest.mark.parametrize("case", OPTIMA, ids=lambda case: case["id"])
def test_optima_on_which_other_tools_fail(case):
    right, data = case["right_answer"], dict(case["data"])
    trainer = derive.build(
        model=case["model"],
        loss=case["loss"],
        params=",".join(case["parameters"]),
        likelihood="Hessian" in right.get("stderr_kind", ""),
    )
    data["y"] = np.reshape(data["y"], case.get("y_shape", -1))
    weight = data.pop(case.get("weights"), None)
    fit = trainer.fit(
        **data,
        start=case["parameters"],
        bounds=case.get("bounds"),
        sample_weight=weight,
        stderr=True,
    )
    assert dict(fit.params) == pytest.approx(right["optimum"], rel=1e-6)
    if "stderr" in right:
        assert dict(fit.stderr) == pytest.approx(right["stderr"], rel=1e-6)
        assert fit.loss == pytest.approx(right["loss"], rel=1e-9)
