import numpy as np
import pytest

from benchmarks import curves
from benchmarks.starts import reaches
from derive.runtime import runtime

PEAK = {"model": "a*exp(-(t - m)^2/(2*s^2)) + c", "loss": "mse", "params": "a,m,s,c"}
DAY = 1.7e9 + np.linspace(0, 86_400, 288)
MIXTURE = """
model = "p*m + (1 - p)*n"
loss = "-log(p*exp(-((y - m)/s)^2/2)/s + (1 - p)*exp(-((y - n)/u)^2/2)/u)"
likelihood = true
[parameters]
p = { min = 0, max = 1 }
m = {}
s = { min = 0 }
n = {}
u = { min = 0 }
"""
SHIFTED_WEIBULL = """
model = "c"
loss = "((y - c)/s)^k - log(k/s) - (k - 1)*log((y - c)/s)"
likelihood = true
[parameters]
c = {}
s = { min = 0 }
k = { min = 0 }
"""


@pytest.fixture(scope="module")
def from_text(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("specs")

    def built(name, text):
        (folder / f"{name}.toml").write_text(text)
        return build(folder / f"{name}.toml")

    return built


@pytest.fixture
def peaked(rng):
    truth = {"a": 40, "m": 1.7e9 + 4e4, "s": 3e3, "c": 10}
    return truth, 40 * np.exp(-(((DAY - truth["m"]) / 3e3) ** 2) / 2) + 10 + rng.normal(
        size=288
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_peak_among_time_stamps_needs_no_start(build, peaked, seed):
    truth, y = peaked
    near = build(**PEAK).fit(DAY, y, start=truth)
    assert build(**PEAK).fit(DAY, y, seed=seed).loss == pytest.approx(near.loss)


@pytest.mark.parametrize("lost", [{"m": DAY[5] + 1e-3, "s": 1e-3}, {"a": 0, "m": 1e10}])
def test_a_peak_on_one_row_or_on_none_is_no_minimum(build, peaked, lost):
    truth, y = peaked
    with pytest.raises(runtime.FitError, match="plateau"):
        build(**PEAK).fit(DAY, y, start=truth | lost)


def test_a_kinked_curve_needs_no_start_and_refuses_a_plateau(build, decaying):
    model = build(model="a*exp(-k*t) + c", loss="mae", params="a,k,c")
    t, y = decaying
    near = model.fit(t, y, start={"a": 5, "k": 0.5, "c": 1})
    assert model.fit(t * 1e4, y * 1e-6).loss * 1e6 == pytest.approx(near.loss)
    with pytest.raises(runtime.FitError, match="plateau"):
        model.fit(t * 1e4, y, start={"a": 5, "k": 1e6, "c": 1})


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_a_mixture_needs_no_start(from_text, rng, unit):
    y = unit * rng.normal(np.where(rng.random(400) < 0.35, 54, 80), 6)
    found = from_text("mixture", MIXTURE).fit(y).params
    assert sorted([found.m / unit, found.n / unit]) == pytest.approx([54, 80], abs=2)


def test_a_density_that_has_shrunk_onto_a_row_is_no_minimum(from_text, rng):
    y = rng.normal(7e5, 1e5, 400)
    start = {"p": 0.999, "m": 7e5, "s": 1e5, "n": y[0], "u": 3e-7}
    with pytest.raises(runtime.FitError):
        from_text("mixture", MIXTURE).fit(y, start=start)


def test_a_pole_of_the_likelihood_is_passed_over(from_text, rng):
    model, y = from_text("shifted", SHIFTED_WEIBULL), 100 + 50 * rng.weibull(2.5, 400)
    near = model.fit(y, start={"c": 100, "s": 50, "k": 2.5})
    assert model.fit(y).loss == pytest.approx(near.loss)
    beside = model.fit(y, start={"c": y.min() - 1e-6, "s": 1, "k": 0.3})
    assert beside.loss == pytest.approx(near.loss)
    with pytest.raises(runtime.FitError):  # With k below 1 there is only the pole.
        model.fit(y, start={"c": y.min() - 1, "s": 50}, fixed={"k": 0.3})


@pytest.mark.parametrize("seed", range(3))
def test_a_period_is_preferred_to_its_aliases(build, rng, seed):
    wave = build(model="a*sin(2*pi*t/T + p) + c", loss="mse", params="a,T,p,c")
    t = np.linspace(0, 1095, 300)
    y = 10 * np.sin(2 * np.pi * t / 365 - 1.9) + 12 + 0.4 * rng.normal(size=300)
    assert abs(wave.fit(t, y, seed=seed).params.T) == pytest.approx(365, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_rounded_times_do_not_make_an_alias_better(build, seed):
    ringing = build(model="a*exp(-k*t)*cos(w*t)", loss="mse", params="a,k,w")
    t, noise = np.linspace(0, 20, 40), np.random.default_rng(seed).normal(0, 0.1, 40)
    y = 3 * np.exp(-0.15 * t) * np.cos(1.3 * t) + noise
    assert ringing.fit(t.round(3), y).params.w == pytest.approx(1.3, abs=0.05)


@pytest.mark.parametrize(
    "name", ["two sines", "three rates", "growth by raw year", "peak, absolute error"]
)
def test_a_curve_with_many_valleys_needs_no_start(name):
    assert reaches(curves.TUNED[name], seed=0)


def test_the_best_threshold_is_found_whatever_its_start(build, rng):
    x = rng.uniform(0, 10, 400)
    y = 1 + 2 * (x > 6.3) + rng.normal(size=400)
    ordered = y[x.argsort()]
    least = min(
        ordered[:k].var() * k + ordered[k:].var() * (400 - k) for k in range(1, 400)
    )
    step = build(model="a + c*(t > k)", loss="mse", params="a,c,k")
    for start in (None, {"a": 0, "c": 1, "k": 2}):
        fit = step.fit(x, y, start=start)
        assert fit.loss * 400 == pytest.approx(least)
        assert not fit.redundant


def test_each_group_gets_its_own_threshold(build, rng):
    group, t, k = (
        rng.integers(3, size=240),
        rng.uniform(0, 10, 240),
        np.array([2, 7, 4]),
    )
    y = 3 * (t > k[group]) + rng.normal(0, 0.3, 240)
    step = build(model="a*(t > k[group])", loss="mse", params="a,k[group]")
    assert step.fit(group=group, t=t, y=y).params.k == pytest.approx(k, abs=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_a_rectifier_does_not_end_with_every_prediction_zero(build, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(400, 2))
    y = np.maximum(x @ [1, 2] - 2 + rng.normal(size=400), 0)
    model = build(model="relu(w @ x + b)", loss="mae", params="w[2],b")
    assert model.fit(x, y).loss <= model.loss({"w": [1, 2], "b": -2}, x, y)


def test_a_vector_of_peaks_is_fitted_as_six_scalars_are(build, rng):
    t = np.linspace(400, 700, 150)
    vector = build(
        model="sum(a*exp(-((t-m)/s)^2))", loss="mse", params="a[2],m[2],s[2]"
    )
    y = vector.predict({"a": [2, 3], "m": [480, 610], "s": [20, 35]}, t)
    y += 0.1 * rng.normal(size=150)
    scalars = build(
        model="a*exp(-((t-m)/s)^2) + b*exp(-((t-n)/u)^2)",
        loss="mse",
        params="a,b,m,n,s,u",
    )
    expected = list(scalars.fit(t, y).params.values())
    assert np.hstack(list(vector.fit(t, y).params.values())) == pytest.approx(expected)


def test_two_peaks_on_a_decay_are_both_found(build, rng):
    model = build(
        model="a*exp(-k*x) + b*exp(-(x-m)^2/s^2) + c*exp(-(x-n)^2/u^2)",
        loss="mse",
        params="a,k,b,m,s,c,n,u",
    )
    values = (99, 0.011, 102, 107, 23.6, 72, 153, 19.5)  # those of NIST's Gauss2
    gauss2 = dict(zip("akbmscnu", values, strict=True))
    x = np.arange(1.0, 251)
    y = model.predict(gauss2, x) + 2.5 * rng.normal(size=250)
    assert dict(model.fit(x, y).params) == pytest.approx(gauss2, rel=0.1)


def test_one_narrow_peak_is_found_among_half_a_million_rows(build, rng):
    t = np.arange(500_000.0)
    truth = {"a": 4, "m": 312_345, "s": 50, "c": 10}
    y = build(**PEAK).predict(truth, t) + rng.normal(size=len(t))
    assert build(**PEAK).fit(t, y).params.m == pytest.approx(truth["m"], abs=10)


def test_rates_that_can_swap_give_one_answer_and_word_of_the_other(build, rng):
    model = build(
        model="exp(lKe + lKa - lCl)*(exp(-exp(lKe)*t) - exp(-exp(lKa)*t))"
        "/(exp(lKa) - exp(lKe))",
        loss="mse",
        params="lKa,lKe,lCl",
    )
    t, truth = np.geomspace(0.25, 24, 11), {"lKe": -2.9, "lKa": 0.6, "lCl": -5.3}
    y = model.predict(truth, t) + 0.2 * rng.normal(size=11)
    fit = model.fit(t, y)
    assert dict(fit.params) == pytest.approx(truth, abs=0.2)
    assert all(model.fit(t, y, seed=seed).params == fit.params for seed in (1, 2))
    (rival,) = fit.rivals
    assert (rival.lKa, rival.lKe) == pytest.approx(
        (fit.params.lKe, fit.params.lKa), 1e-3
    )
    assert "as well" in fit.message


def test_terms_in_another_order_are_no_rival():
    family = curves.TUNED["two sines"]
    fit = family.trainer().fit(*family.draw(1)[1:])
    assert not fit.rivals
    assert fit.params.u < fit.params.v
    assert min(fit.params.a, fit.params.b) > 0


def test_a_start_lies_within_a_support_that_moves(build, rng):
    pareto = build(
        model="where(x >= b, a*b^a/x^(a + 1), 0)",
        loss="-log(yhat)",
        params="a,b",
        likelihood=True,
    )
    x = 2e5 * (1 + rng.pareto(2, 50))
    fit = pareto.fit(x)
    assert fit.history.start.b <= x.min()
    assert fit.params.a == pytest.approx(1 / np.log(x / x.min()).mean(), rel=1e-5)


def test_many_levels_start_from_their_common_value(build, rng):
    group, t = rng.integers(100, size=2000), rng.uniform(0, 1e-3, 2000)
    y = rng.uniform(1e3, 3e3, 100)[group] * t / (2e-4 + t) + rng.normal(0, 20, 2000)
    model = build(model="top[group]*t/(K + t)", loss="mse", params="top[group],K")
    assert pytest.approx(2e-4, rel=0.02) == model.fit(group=group, t=t, y=y).params.K
