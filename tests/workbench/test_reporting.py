"""What `train`, `predict` and `compare` report beyond the estimates."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

DECAY = '--model "a*exp(-k*t)" --params a,k'
T = np.arange(1.0, 13)
Y = 5 * np.exp(-0.3 * T) * (1 + 0.05 * np.cos(7 * T))


def test_the_report_has_intervals_and_statistics_on_one_screen(command, write):
    write({"t": T, "y": Y})
    out = command(f"train {DECAY} data.csv --level 0.9 --derive 'half = log(2)/k'").out
    for text in (
        "90% low",
        "\nhalf ",
        "on 10 degrees of freedom",
        "AIC",
        "R²",
        "t with",
    ):
        assert text in out
    assert len(out.splitlines()) <= 24 and max(map(len, out.splitlines())) <= 88


def test_strong_correlations_are_named(command, write):
    write({"year": 2000 + T, "y": Y})
    assert "w[year] and b -1.000" in command("train linear data.csv").out


def test_formulas_give_weights_and_error_bars(command, write):
    write({"t": T, "signal": Y, "w": Y**-2, "sd": 0.1 * Y})
    line = f"train {DECAY} data.csv --y signal --json"
    expected = command(f"{line} --weights w").json
    for formula in ("1/y^2", "1/signal^2", "0.01/sd^2"):
        assert command(f"{line} --weights {formula}").json["stderr"] == approx(
            expected["stderr"]
        )
    chi2 = 100 * expected["statistics"]["rss"]
    for sigma in ("sd", "0.1*y"):
        assert command(f"{line} --sigma {sigma}").json["statistics"]["chi2"] == approx(
            chi2
        )
    assert "R²" not in command(f"train {DECAY} data.csv --y signal --sigma sd").out


def test_a_new_rows_band_follows_the_weights_of_the_fit(command, write):
    write({"t": T, "y": Y})
    fit = command(f"train {DECAY} data.csv --weights 1/y^2 --save a.json --json").json
    write({"t": [3, 9]}, "new.csv")
    halves = []
    for kind in ("confidence", "prediction"):
        found = command(f"predict a.json new.csv --interval {kind} --json").json
        halves.append(np.subtract(found["high"], found["low"]) / 2 / 2.228139)
    noise = fit["statistics"]["residual_sd"] * np.array(found["yhat"])
    assert halves[1] ** 2 - halves[0] ** 2 == approx(noise**2, rel=1e-5)
    out = command("predict a.json new.csv --interval confidence").out
    assert out.startswith("yhat,low,high\n")


def test_an_exposure_multiplies_the_rate(command, write):
    write({"x": [0, 0, 1, 1], "years": [10, 30, 5, 15], "y": [3, 5, 9, 3]})
    found = command("train poisson data.csv --exposure years --save a.json --json").json
    assert np.exp([found["params"]["b"], *found["params"]["w"]]) == approx([0.2, 3])
    assert command("predict a.json data.csv --json").json["yhat"] == approx(
        [2, 6, 3, 9]
    )
    assert "R²" not in command("train poisson data.csv --exposure years").out


def test_a_classifier_is_scored_on_held_out_rows(command, write, sample):
    a, _, _, k = sample
    a, words = a.round(), np.array(["no", "yes"])[k]  # with ties
    write({"a": a[:30], "y": words[:30]})
    write({"y": words[30:], "a": a[30:]}, "test.csv")
    found = command("train logistic data.csv --test test.csv --json").json
    p = 1 / (1 + np.exp(-found["params"]["w"][0] * a - found["params"]["b"]))
    for scores, rows in ((found, slice(30)), (found["test"], slice(30, None))):
        assert scores["auc"] == approx(metrics.roc_auc_score(k[rows], p[rows]))
        assert scores["log_loss"] == approx(metrics.log_loss(k[rows], p[rows]))
    assert (
        "held out (test.csv" in command("train logistic data.csv --test test.csv").out
    )


def test_a_failed_fit_still_gives_its_estimates_and_its_json(command, write):
    write({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]})
    result = command("train logistic data.csv")
    assert result.code == 1 and "FAILED" in result.out and "\nw[x] " in result.out
    result = command("train logistic data.csv --json")
    found = json.loads(result.out, parse_constant=pytest.fail)
    assert result.code == 1 and found["failed"] and not found["converged"]
    assert found["params"]["w"][0] > 0 and found["table"][0]["stderr"] is None


def test_saved_fits_are_compared_unless_old_or_damaged(command, write):
    write({"t": T, "y": Y})
    command(f"train {DECAY} data.csv --fixed a=4 --save a.json")
    command(f"train {DECAY} data.csv --save b.json")
    assert "F(1, 10) = " in command("compare a.json b.json").out
    saved = json.loads(Path("b.json").read_text())
    Path("b.json").write_text(json.dumps(saved | {"basis": {"errors": 1}}))
    assert "damaged" in command("compare a.json b.json").err
    del saved["basis"]
    Path("b.json").write_text(json.dumps(saved))
    assert "Train again" in command("predict b.json data.csv --interval confidence").err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--level 95", "between 0 and 1"),
        ("--derive k", "NAME = FORMULA"),
        ("--weights 1/yhat^2", "--loss gamma"),
        ("--weights 1/(t-1)", "line 2"),
        ("--sigma t-1", "line 2"),
        ("--sigma 2 --weights 1/t", "give no others"),
        ("--sigma t --loss mae", "squared error"),
        ("--cluster firm", "no column 'firm'"),
        ("--test none.csv", "none.csv"),
        ("--xscale log", "--plot"),
    ],
)
def test_bad_requests_exit_with_2(command, write, flags, said):
    write({"t": T, "y": Y})
    result = command(f"train {DECAY} data.csv {flags}")
    assert result.code == 2 and said in result.err


@pytest.mark.parametrize("flags", ["", "--robust"])
def test_bands_and_derived_errors_do_not_depend_on_the_origin(command, write, flags):
    t, y = np.arange(30.0), np.random.default_rng(0).normal(size=30)
    found = []
    for origin in (0, 1_700_000_000):  # as with Unix times
        write({"t": origin + t, "y": y})
        line = f"train linear data.csv --derive mid=b+{origin + 15}*w[t] {flags}"
        error = command(f"{line} --json --save fit.json").json["table"][-1]["stderr"]
        band = command("predict fit.json data.csv --interval confidence --json").json
        found.append([error, *np.subtract(band["high"], band["low"])])
    assert found[1] == approx(found[0], rel=1e-3)
