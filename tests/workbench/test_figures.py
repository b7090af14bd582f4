"""Figures for a paper, and of fits that went wrong, read back from their artists."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import derive
from derive.workbench import Look, plot

T = np.arange(1.0, 13)
NOISE = np.random.default_rng(0).normal(size=12)
Y = 5 * np.exp(-0.3 * T) * (1 + 0.05 * NOISE)


@pytest.fixture
def decay(build):
    return build(model="a*exp(-k*t)", loss="mse", params="a,k")


def test_error_bars_a_band_and_weighted_residuals(decay):
    sigma = 0.05 * Y
    fit = decay.fit(T, Y, sigma=sigma)
    curve, residuals = plot(fit, T, Y, look=Look(xlabel="time (h)")).axes
    _, bars, band, _ = curve.collections
    assert np.ptp(bars.get_segments(), axis=1)[:, 1] == approx(2 * sigma)
    outline = band.get_paths()[0].vertices
    limits = np.unique(outline[outline[:, 0] == 1, 1])
    assert limits == approx(np.ravel(derive.summary(fit, T, Y).band([1.0])))
    drawn = residuals.collections[0].get_offsets()[:, 1].tolist()
    assert drawn == approx((Y - fit.predict(T)) / sigma)
    assert (curve.get_yscale(), residuals.get_xlabel()) == ("log", "time (h)")


def test_each_group_has_its_curve_and_a_constant_input_changes_nothing(build):
    trainer = build(model="a[g]*dose*exp(-k*t)", loss="mse", params="a[g],k")
    g = np.array(["low", "high"] * 6)
    data = {
        "g": g,
        "dose": np.full(12, 2.0),
        "t": T,
        "y": Y * np.where(g == "low", 1, 3),
    }
    fit = trainer.fit(**data)
    axes = plot(fit, **data).axes[0]
    assert [text.get_text() for text in axes.get_legend().texts][:2] == ["high", "low"]
    for line, a in zip(axes.lines, fit.params.a, strict=True):
        t, y = line.get_data()
        assert y == approx(2 * a * np.exp(-fit.params.k * t))
    assert len({line.get_color() for line in axes.lines}) == 2


def test_a_zero_dose_has_a_place_on_a_logarithmic_axis(build):
    x = np.repeat([0, 1, 2, 4, 8, 16], 2)
    y = 10 / (1 + x / 3) + 0.1 * NOISE
    curve, residuals = plot(build("dose_response").fit(x, y), x, y).axes
    zero = curve.collections[0].get_offsets()[0, 0]
    assert curve.get_xscale() == "log" and curve.get_xlim()[0] < zero < 1
    tick = residuals.get_xticklabels()[0]
    assert (tick.get_text(), tick.get_position()[0]) == ("0", zero)


def test_a_density_is_drawn_over_its_histogram(build):
    x = np.random.default_rng(0).normal(3, 2, 900)
    model = "exp(-((x - m)/s)^2/2)/(s*sqrt(2*pi))"
    fit = build(model=model, loss="-log(yhat)", params="m,s").fit(x, start={"s": 1})
    axes, pulls = plot(fit, x).axes
    counts, edges, _ = axes.patches[0].get_data()
    assert counts.tolist() == np.histogram(x, edges)[0].tolist()
    at, height = axes.lines[0].get_data()
    expected = 900 * np.diff(edges)[0] * stats.norm.pdf(at, x.mean(), x.std())
    assert height == approx(expected, rel=0.01)
    assert pulls.lines[-1].get_ydata().std() == approx(1, abs=0.4)


def test_the_surface_shows_the_true_minimum_of_an_unfinished_descent(build):
    rng = np.random.default_rng(0)
    x = rng.random((80, 2))
    y = x @ [19, 17] + 30 + rng.normal(size=80)
    options = {"learning_rate": 0.01, "epochs": 10, "start": {"w": 0, "b": 0}}
    fit = build("linear").fit(x, y, method="gd", **options)
    axes = plot(fit, x, y, panels=["surface"]).axes[0]
    best, (contours, star) = build("linear").fit(x, y), axes.collections
    assert star.get_offsets()[0].tolist() == approx(best.params.w)
    assert contours.get_paths()[0].vertices.mean(axis=0) == approx(
        best.params.w, abs=0.5
    )
    assert contours.zmin == approx(best.loss, rel=0.05)
    assert axes.lines[0].get_xydata()[-1] == approx(fit.params.w)


def test_a_descent_that_diverges_is_drawn(build, command, write):
    write({"x": [2, 3, 5], "y": [1, 5, 6]})
    flags = "--method gd --learning-rate 0.1 --epochs 900 --start theta=4"
    assert command(f"train line data.csv {flags} --plot a.svg").code == 1
    assert "FAILED" in Path("a.svg").read_text("utf-8")
    options = {"learning_rate": 0.1, "epochs": 900, "start": {"theta": 4}}
    with pytest.raises(build("line").FitError) as failure:
        build("line").fit([2, 3, 5], [1, 5, 6], method="gd", **options)
    cost = plot(failure.value, [2, 3, 5], [1, 5, 6], panels="surface").axes[0]
    misses = cost.lines[1].get_xdata() - 47 / 38
    assert misses[1:] / misses[:-1] == approx(1 - 0.1 * 76 / 3)


def test_a_classifier_of_many_inputs_shows_calibration_and_roc(build, sample):
    a, b, _, k = sample
    x = np.column_stack([a, b, a * b])
    fit = build("logistic").fit(x, k)
    _, roc = plot(fit, x, k).axes
    false, true = roc.lines[-1].get_data()
    p = fit.predict(x)
    assert np.diff(false) @ true[1:] == approx((p[k == 1, None] > p[k == 0]).mean())
