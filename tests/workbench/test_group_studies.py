"""Published studies with labels, fitted with no start, against their references."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import derive

ZIP = (
    "--model 'exp(w@x + b)' --params w,b,v,c --likelihood --loss "
    "'softplus(v@x + c) - where(y == 0, log(exp(v@x + c) + exp(-yhat)), "
    "y*log(yhat) - yhat)' --y art --reference mar=Single"
)
COMMANDS = {
    "shared_K": "--model 'Vm[state]*conc/(K + conc)' --params Vm[state],K --loss mse "
    "--y rate",
    "muscle_21_strips": "--model 'alpha[Strip] + beta*rho^Conc' --loss mse "
    "--params alpha[Strip],beta,rho --y Length",
    "admissions_logit": "logistic --y admit --categorical rank",
    "insurance_poisson": "--model 'Holders*exp(w@x + b)' --params w,b --loss poisson "
    "--y Claims --categorical District",
    "housing_ordinal": "ordinal --y Sat --labels Low=1,Medium=2,High=3 --weights Freq "
    "--reference Infl=Low,Type=Tower,Cont=Low",
    "biochemists_zip": ZIP,
}
# Where the reference lists its estimates in another order: their places in ours.
ORDERS = {
    "admissions_logit": [5, 0, 1, 2, 3, 4],
    "housing_ordinal": [1, 0, 2, 3, 4, 5, 6, 7],
    "biochemists_zip": [*range(6, 12), *range(6)],
}


@pytest.fixture
def study(shared_data):
    def study(name):
        folder = shared_data / "studies"
        found = json.loads((folder / "expected.json").read_text())[name]
        return folder / found["data"], found.get("references", [found])[0]

    return study


@pytest.mark.parametrize("name", COMMANDS)
def test_one_command_gives_the_reference(command, study, name):
    path, reference = study(name)
    found = command(f"train {COMMANDS[name]} {path} --json").json
    ours = {
        key: np.hstack([*found[key].values()])[ORDERS.get(name, slice(None))]
        for key in ("params", "stderr")
    }
    estimates, errors = (
        np.array([*reference[k].values()]) for k in ("estimates", "stderr")
    )
    assert np.abs((ours["params"] - estimates) / errors).max() < 1e-3
    assert ours["stderr"] == approx(errors, rel=1e-3)


def test_row_numbers_are_left_out_and_text_is_used(command, study):
    found = command(f"train poisson {study('biochemists_zip')[0]} --y art --json").json
    assert found["columns"]["x"] == ["fem", "mar", "kid5", "phd", "ment"]


def test_bradley_terry_with_a_home_advantage(study):
    path, reference = study("bundesliga_bt")
    games = pd.read_csv(path).query("HomeGoals != AwayGoals")
    trainer = derive.build(
        model="sigmoid(r[home] - r[away] + h)", loss="cross_entropy", params="r[team],h"
    )
    fit = trainer.fit(
        home=games.HomeTeam,
        away=games.AwayTeam,
        y=games.HomeGoals > games.AwayGoals,
        fixed={f"r[{games.HomeTeam.min()}]": 0},
        stderr=True,
    )
    for ours, key in ((fit.params, "estimates"), (fit.stderr, "stderr")):
        assert [*ours.r[1:], ours.h] == approx([*reference[key].values()], rel=1e-5)


def test_levels_with_no_events_are_named_and_the_rest_estimated(study, build):
    path, reference = study("lending_quasi_separation")
    loans, logistic = pd.read_csv(path), build("logistic")
    with pytest.raises(logistic.FitError) as refusal:
        logistic.fit(loans.drop(columns="Class"), loans.Class == "bad", stderr=True)
    for state in ("DE", "ID", "ME", "MT", "VT", "WV", "WY"):
        assert f"w[addr_state={state}]" in str(refusal.value)
    fit = refusal.value.fit
    for ours, key in ((fit.params, "estimates"), (fit.stderr, "stderr")):
        assert ours.w[:3] == approx([*reference[key].values()], rel=1e-4)


def test_each_curve_of_a_screen_has_its_minimum_or_a_reason(command, study):
    path, reference = study("screen")
    model = "--model '100/(1 + (conc/ec50)^hill)' --params ec50,hill --loss mse"
    fits = command(f"train {model} {path} --y viability --by curve --json").json
    assert {fit["curve"] for fit in fits} == set(reference["rss"])
    for fit in fits:
        if fit["converged"]:
            rss = fit["loss"] * fit["rows"]
            assert rss <= reference["rss"][fit["curve"]] * (1 + 1e-6), fit
        else:
            assert "ec50" in fit["message"] or "hill" in fit["message"], fit
