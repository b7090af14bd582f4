import numpy as np
import pytest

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
    with pytest.raises(runtime.FitError):
        model.fit(y, start={"c": y.min() - 1e-6, "s": 1, "k": 0.3})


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
