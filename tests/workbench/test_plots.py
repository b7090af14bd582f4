"""What the pictures hold, read back from their artists."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence
from pytest import approx

from derive import InputError
from derive.workbench import plot

X, Y = [2, 3, 5], [1, 5, 6]


@pytest.fixture
def steps(build):
    options = {"learning_rate": 0.01, "epochs": 3, "start": {"theta": 4}}
    return build("line").fit(X, Y, method="gd", **options)


def titles(figure):
    return [title for axes in figure.axes if (title := axes.get_title("left"))]


def test_curve_fit_shows_the_curve_and_its_residuals(build):
    curve, residuals = plot(build("line").fit(X, Y), X, y=Y).axes
    x, y = curve.lines[-1].get_data()
    assert y == approx(47 / 38 * x)
    assert curve.collections[0].get_offsets().tolist() == [[2, 1], [3, 5], [5, 6]]
    drawn = residuals.collections[0].get_offsets()[:, 1].tolist()
    assert drawn == approx(Y - 47 / 38 * np.array(X))


def test_descent_shows_the_loss_and_a_tangent_at_each_step(steps):
    curve, loss, cost = plot(steps, X, Y).axes
    assert len(curve.lines) == 4 and curve.get_ylim()[1] > 4 * 5
    assert loss.lines[0].get_ydata() == approx([98, *steps.history.loss])
    theta, height = cost.lines[0].get_data()
    assert height == approx((38 * theta**2 - 94 * theta + 62) / 3)
    thetas = np.array([4, 33 / 10, 2083 / 750, 134273 / 56250])
    tangents = [np.diff(line.get_xydata(), axis=0)[0] for line in cost.lines[1::2]]
    assert [up / across for across, up in tangents] == approx((76 * thetas - 94) / 3)
    assert [line.get_xdata()[0] for line in cost.lines[2::2]] == approx(thetas)


def test_boundary_of_each_epoch_lies_where_its_margin_is_zero(build, sample):
    a, b, _, k = sample
    x = pd.DataFrame({"age": a, "dose": b})
    options = {"epochs": 4, "learning_rate": 0.02, "start": {"w": [1, 1], "b": 0}}
    fit = build("logistic").fit(x, k, method="sgd", **options)
    boundary, _, surface, _ = plot(fit, x, k, over=["w[dose]", "b"]).axes
    assert (boundary.get_xlabel(), surface.get_xlabel()) == ("age", "w[dose]")
    lines = [c for c in boundary.collections if getattr(c, "filled", None) is False]
    states = [fit.history.start, *fit.history.params]
    for line, params in zip(lines, states, strict=True):
        assert line.get_paths()[0].vertices @ params.w == approx(-params.b, abs=1e-3)
    assert surface.lines[0].get_xydata().tolist() == [[p.w[1], p.b] for p in states]


def test_more_inputs_give_predictions_against_observations(build, sample):
    a, b, z, k = sample
    x = np.column_stack([a, b, a * b])
    fit = build("linear").fit(x, z)
    drawn = plot(fit, x, z, panels="data").axes[0].collections[0].get_offsets()
    assert np.asarray(drawn) == approx(np.column_stack([fit.predict(x), z]))
    labels = np.array(["no", "yes"])[k]
    fit = build("softmax").fit(x, labels)
    table = plot(fit, x, labels, panels=["data"]).axes[0].images[0].get_array()
    assert table.sum(axis=1).tolist() == np.bincount(k).tolist()
    assert table.trace() == (fit.predict(x).argmax(axis=1) == k).sum()


def test_doses_get_a_logarithmic_axis_and_times_do_not(build):
    for x, scale in ((10.0 ** np.arange(5), "log"), (np.arange(1, 300), "linear")):
        figure = plot(build("line").fit(x, x + 1), x, x + 1, panels=["data"])
        assert figure.axes[0].get_xscale() == scale


def test_sample_of_many_rows_is_declared(build):
    x = np.arange(6000.0)
    figure = plot(build("line").fit(x, x + 1), x, x + 1)
    assert "5,000 of 6,000 rows" in figure.get_suptitle()


def test_gif_has_a_different_frame_for_each_step(steps, tmp_path):
    plot(steps, X, Y, file=tmp_path / "steps.gif", panels=["data"])
    with Image.open(tmp_path / "steps.gif") as gif:
        frames = [np.asarray(f.convert("L"))[60:] for f in ImageSequence.Iterator(gif)]
    assert len({frame.tobytes() for frame in frames}) == 4  # below the title


def test_command_draws_names_as_they_are(command, write, sample):
    a, b, _, k = sample
    write({"$a_{$": a, "키": b, "y": np.array(["_no", "$yes"])[k]})
    result = command("train logistic data.csv --plot out.svg --panels data")
    assert result.code == 0 and len(result.err.splitlines()) <= 1
    assert "_no" in Path("out.svg").read_text("utf-8")


def test_model_without_inputs_or_target_is_drawn(build):
    trainer = build(model="m", loss="log(yhat) + time/yhat", params="m")
    figure = plot(trainer.fit(time=X), time=X)
    assert titles(figure) == ["Predictions", "Loss", "Cost and its tangents"]


def test_wrong_requests_are_refused(steps):
    with pytest.raises(InputError, match="theta"):
        plot(steps, X, Y, over=["phi"])
    with pytest.raises(InputError, match="residuals"):
        plot(steps, X, Y, panels=["pie"])
    with pytest.raises(ValueError, match="same number of rows"):
        plot(steps, X, Y[:2])


def test_missing_matplotlib_is_told_before_the_fit(command, write, monkeypatch):
    write({"x": X, "y": Y})
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = command("train line data.csv --plot out.png")
    assert result.code == 2 and 'pip install ".[plot]"' in result.err and not result.out


def test_a_fit_that_began_at_its_minimum_shows_the_valley(build, tmp_path):
    fit = build("line").fit(X, Y, start={"theta": 47 / 38 + 1e-7})
    with pytest.warns(UserWarning, match="stands still"):
        assert "Residuals" in titles(plot(fit, X, Y, file=tmp_path / "a.gif"))
    loss, cost = plot(fit, X, Y, panels=["loss", "surface"]).axes
    assert np.ptp(loss.get_ylim()) > 0.1 * fit.loss
    assert cost.lines[0].get_ydata().max() > 1.1 * fit.loss


def test_classes_along_one_input_do_not_hide_one_another(build):
    x, y = np.arange(9.0), [0, 1, 0, 1, 2, 0, 1, 2, 2]
    axes = plot(build("softmax").fit(x[:, None], y), x[:, None], y, panels="data").axes
    assert len({points.get_offsets()[0, 1] for points in axes[0].collections[:3]}) == 3


def test_the_surface_passes_over_a_parameter_without_effect(build, sample):
    a, b, z, _ = sample
    x = np.column_stack([0 * a, a, b])
    fit = build("linear").fit(x, z, l2=0.1, start={"w": [1, 0, 0]})
    surface = plot(fit, x, z, panels="surface").axes[0]
    assert (surface.get_xlabel(), surface.get_ylabel()) == ("w[1]", "w[2]")
