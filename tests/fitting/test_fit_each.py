import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from derive.runtime import runtime

T = np.linspace(0, 10, 24)
START = {"a": 4, "k": 0.4, "c": 0.5}


def decays(rng, count):
    k = rng.uniform(0.3, 0.8, (count, 1))
    return 5 * np.exp(-k * T) + 1 + 0.05 * rng.normal(size=(count, len(T)))


def assert_equals_a_loop(trainer, groups, x, y, by_row=None, **options):
    by_row = by_row or {}
    fits = trainer.fit_each(groups, x, y, **by_row, **options)
    assert list(fits.groups) == sorted(set(groups))
    for place, label in enumerate(fits.groups):
        rows = groups == label
        own = {name: values[rows] for name, values in by_row.items()}
        try:
            fit = trainer.fit(x[rows], y[rows], **own, **options)
        except runtime.FitError:
            assert not fits.converged[place]
            continue
        assert fits.converged[place], fits.message[place]
        assert fits.loss[place] == pytest.approx(fit.loss, rel=1e-7)
        assert fits.rows[place] == fit.rows
        for name, value in fit.params.items():
            assert fits.params[name][place] == pytest.approx(value, rel=1e-4, abs=1e-6)
            errors = pytest.approx(fit.stderr[name], rel=1e-3, nan_ok=True)
            assert fits.stderr[name][place] == errors


@pytest.mark.parametrize("seed", range(12))
def test_curves_equal_a_loop_over_fit(decay, seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(6), rng.integers(8, 30, 6)))
    t = rng.uniform(0, 10, len(codes))
    y = 5 * np.exp(-rng.uniform(0.3, 0.8, 6)[codes] * t) + rng.normal(1, 0.05, len(t))
    weight = rng.uniform(0.5, 2, len(t)) * (rng.random(len(t)) > 0.1)
    by_row = [{}, {"sample_weight": weight}, {"sigma": weight + 0.1}][seed % 3]
    options = [{}, {"bounds": {"k": (0, 0.55)}}, {"fixed": {"c": 1}}, {"start": START}]
    stderr = "robust" if seed == 7 else True
    groups = np.array(list("fedcba"))[codes]
    assert_equals_a_loop(
        decay, groups, t, y, by_row, stderr=stderr, **options[seed % 4]
    )


@pytest.mark.parametrize("name", ["logistic", "poisson", "linear", "huber", "quantile"])
def test_regressions_equal_a_loop_over_fit(build, rng, name):
    groups, x = rng.integers(3, size=240), rng.normal(size=(240, 2))
    z = x @ [0.5, -0.5] + groups / 3
    y = z + rng.logistic(size=240)
    y = {"logistic": y > 0, "poisson": rng.poisson(np.exp(z))}.get(name, y)
    assert_equals_a_loop(build(name), groups, x, y, stderr=True)


def test_curves_with_many_valleys_equal_a_loop_over_fit(build, rng):
    wave = build(model="a*sin(w*t + p) + c", loss="mse", params="a,w,p,c")
    groups, t = np.repeat(np.arange(4), 40), np.tile(np.arange(40.0), 4)
    y = np.sin((0.4 + 0.6 * groups) * t + 1) + rng.normal(3, 0.2, 160)
    assert_equals_a_loop(wave, groups, t, y, stderr=True)


@pytest.mark.parametrize("start", [None, {"a": 3, "m": 5, "s": 1, "c": 0}])
def test_many_long_curves_equal_fit(build, rng, start):
    peak = build(model="a*exp(-((t - m)/s)^2) + c", loss="mse", params="a,m,s,c")
    t, (m, s) = rng.uniform(0, 10, 120), rng.uniform([4.5, 0.3], [5.5, 2], (64, 2)).T
    y = rng.normal(3 * np.exp(-(((t - m[:, None]) / s[:, None]) ** 2)), 0.1)
    fits = peak.fit_each(None, t, y, start=start, stderr=True)
    for place in s.argsort()[::9]:
        fit = peak.fit(t, y[place], start=start, stderr=True)
        assert fits.loss[place] == pytest.approx(fit.loss, rel=1e-7)
        assert fits.stderr.m[place] == pytest.approx(fit.stderr.m, rel=1e-3)


def test_a_row_that_is_met_exactly_leaves_the_standard_errors_right(build, rng):
    rate = build(model="v*t/(k + t)", loss="mse", params="v,k")
    y = 5 * T / (2 + T) * rng.normal(1, 0.02, (3, len(T)))
    groups = np.repeat(np.arange(3), len(T))
    assert_equals_a_loop(rate, groups, np.tile(T, 3), y.ravel(), stderr=True)


def test_a_step_across_a_pole_does_not_decide_a_group(build, rng):
    rate, t = build(model="v*t/(k + t)", loss="mse", params="v,k"), T + 0.1
    k = np.geomspace(0.02, 2, 60)[:, None]
    y = rng.normal(1.2 * t / (k + t), 0.02)
    start = {"v": 3, "k": 4}
    alone = np.array([rate.fit(t, each, start=start).loss for each in y])
    assert (rate.fit_each(None, t, y, start=start).loss <= alone * (1 + 1e-7)).all()


def test_regular_groups_need_no_fit_of_their_own(decay, rng, monkeypatch):
    monkeypatch.setattr("derive.templates._runtime.grouped.each.fit", None)
    assert decay.fit_each(None, T, decays(rng, 300), stderr=True).converged.all()


def test_a_stack_equals_its_rows_with_labels(decay, rng):
    y, names = decays(rng, 3), ["c", "a", "b"]
    long = decay.fit_each(np.repeat(names, 24), np.tile(T, 3), y.ravel())
    for t in (T, np.tile(T, (3, 1))):
        assert decay.fit_each(names, t, y).params.k == pytest.approx(long.params.k)
    assert decay.fit_each(None, T, y).params.k[0] == pytest.approx(long.params.k[2])
    assert long.params_of("c").k == long.params.k[2]
    assert pickle.loads(pickle.dumps(long)).params == long.params
    assert repr(long).startswith("3 of 3 groups converged\ngroup")


def test_a_group_that_fails_says_why_and_stops_nobody(decay, rng):
    y = decays(rng, 5)
    y[1], y[3, 7] = 2 + T, np.nan
    fits = decay.fit_each(None, T, y, stderr=True)
    assert list(fits.converged) == [True, False, True, False, True]
    assert "infinity" in fits.message[1]
    assert "row 7" in fits.message[3]
    assert np.isnan(fits.params.k[3])
    kept = decay.fit_each(None, T, y[2:], drop_missing=True)
    assert list(kept.rows) == [24, 23, 24]
    whole = np.arange(24) != 7
    assert kept.loss[1] == pytest.approx(decay.fit(T[whole], y[3, whole]).loss)


def test_starts_bounds_and_fixed_values_may_differ_by_group(decay, rng):
    y, names = decays(rng, 3), ["a", "b", "c"]
    free = decay.fit_each(names, T, y)
    again = decay.fit_each(names, T, y, start=free.params)
    assert again.params.k == pytest.approx(free.params.k)
    c = pd.Series({"c": 1.2, "a": 1.0, "b": 1.1})
    for options in ({"fixed": {"c": c}}, {"fixed": ["c"], "start": {"c": dict(c)}}):
        assert list(decay.fit_each(names, T, y, **options).params.c) == [1.0, 1.1, 1.2]
    held = decay.fit_each(names, T, y, bounds={"k": (0, [0.1, 9, 0.2])}, stderr=True)
    assert held.params.k == pytest.approx([0.1, free.params.k[1], 0.2])
    assert list(np.isnan(held.stderr.k)) == [True, False, True]
    assert "bound" in held.message[0]
    partly = decay.fit_each(names, T, y, start={"k": {"b": 0.5}})
    assert partly.params.k == pytest.approx(free.params.k)


@pytest.mark.parametrize(
    "groups, options, cause",
    [
        ([1, 2], {}, "as many different labels"),
        (None, {"start": {"k": [1, 2]}}, "start: k has shape"),
        (None, {"start": {"k": {7: 1}}}, "no group"),
        (None, {"start": {"q": 1}}, "no parameter"),
        (None, {"bounds": {"k": (2, 1)}}, "leave it no value"),
        (None, {"sigma": [1, 2]}, "sigma has shape"),
    ],
)
def test_a_mistake_in_the_call_is_raised(decay, rng, groups, options, cause):
    with pytest.raises(ValueError, match=cause):
        decay.fit_each(groups, T, decays(rng, 3), **options)


def test_memory_grows_only_by_the_results(decay, rng, monkeypatch):
    monkeypatch.setattr("derive.templates._runtime.grouped.each.cores", lambda: 1)

    def peak(count):
        y, seen = np.broadcast_to(decays(rng, 1), (count, 24)), []
        tracemalloc.start()
        decay.fit_each(
            None, T, y, start=START, progress=lambda *told: seen.append(told)
        )
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert seen[-1] == (count, count)
        return found

    # A copy of the curves would take 192 bytes for each.
    assert peak(24_000) - peak(8_000) < 16_000 * 150
