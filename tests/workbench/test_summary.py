"""`derive.summary` and `derive.compare`, against formulas worked independently."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import derive
from derive import InputError

T = np.linspace(0.5, 8, 12)
NOISE = np.random.default_rng(3).normal(size=12)
Y = 5 * np.exp(-0.4 * T) + 0.2 * NOISE


@pytest.fixture
def decay(build):
    return build(model="a*exp(-k*t)", loss="mse", params="a,k")


def ends(row):
    return [row["low"], row["high"]]


def least_rss(shape, y=Y):
    """Return the least RSS of a multiple of `shape`."""
    return y @ y - (shape @ y) ** 2 / (shape @ shape)


def test_a_line_has_the_table_and_statistics_of_the_textbook(build):
    line = stats.linregress(T, Y)
    result = derive.summary(
        build("linear").fit(T[:, None], Y), T[:, None], Y, level=0.9
    )
    slope, residuals = result.table[0], Y - line.slope * T - line.intercept
    assert [slope["stderr"], slope["p"]] == approx([line.stderr, line.pvalue])
    assert ends(slope) == approx(stats.t.interval(0.9, 10, line.slope, line.stderr))
    rss, likelihood = (
        residuals @ residuals,
        stats.norm.logpdf(residuals, 0, residuals.std()),
    )
    assert result.statistics == approx(
        {
            "df": 10,
            "rss": rss,
            "residual_sd": (rss / 10) ** 0.5,
            "log_likelihood": likelihood.sum(),
            "aic": 6 - 2 * likelihood.sum(),
            "bic": 3 * np.log(12) - 2 * likelihood.sum(),
        }
    )
    leverage = 1 / 12 + (20 - T.mean()) ** 2 / (12 * T.var())
    for kind, extra in (("confidence", 0), ("prediction", 1)):
        spread = (rss / 10 * (leverage + extra)) ** 0.5
        expected = stats.t.interval(0.9, 10, line.intercept + 20 * line.slope, spread)
        assert np.ravel(result.band([[20.0]], kind=kind)) == approx(expected)


def test_error_bars_are_remembered_and_taken_as_given(decay):
    sigma = 0.02 * (1 + T)
    fit = pickle.loads(pickle.dumps(decay.fit(T, Y, sigma=sigma, stderr=True)))
    result, z = derive.summary(fit, T, Y), (Y - fit.predict(T)) / sigma
    _, covariance = optimize.curve_fit(
        lambda t, a, k: a * np.exp(-k * t), T, Y, [5, 0.4], sigma, absolute_sigma=True
    )
    assert result.covariance == approx(covariance, rel=1e-4)
    assert result.statistics["chi2"] == approx(z @ z)
    likelihood = stats.norm.logpdf(Y, fit.predict(T), sigma).sum()
    assert result.statistics["aic"] == approx(4 - 2 * likelihood)
    assert "larger than the error bars allow" in str(result)
    as_fitted = result.band(T, kind="prediction", sigma=sigma)
    assert np.array(result.band(T, kind="prediction")) == approx(np.array(as_fitted))
    with pytest.raises(InputError, match="none below 0"):
        result.band([1.0], kind="prediction", sigma=-1.0)
    low, high = result.band([100.0], kind="prediction", sigma=2.0)
    assert high - low == approx(4 * stats.norm.ppf(0.975))


@pytest.mark.parametrize(("sigma", "said"), [(0.3, None), (3, "smaller than")])
def test_the_scatter_is_compared_with_the_error_bars(decay, sigma, said):
    warnings = derive.summary(decay.fit(T, Y, sigma=sigma), T, Y).warnings
    assert said in warnings[0] if said else not warnings


def test_the_loss_has_risen_by_the_same_at_each_end_of_a_profile(decay):
    derived = {"half": "log(2)/k", "area": "a/k"}
    result = derive.summary(decay.fit(T, Y), T, Y, interval="profile", derived=derived)
    _, k, half, area = result.table
    limit = result.statistics["rss"] * (1 + stats.f.ppf(0.95, 1, 10) / 10)
    assert [least_rss(np.exp(-end * T)) for end in ends(k)] == approx([limit] * 2, 1e-5)
    assert ends(half) == approx(np.log(2) / np.array(ends(k)[::-1]))
    for end in ends(area):
        least = optimize.minimize_scalar(
            lambda k, end=end: ((end * k * np.exp(-k * T) - Y) ** 2).sum(), (0.3, 0.4)
        )
        assert least.fun == approx(limit, 1e-5)


def test_a_profile_is_open_where_the_data_leave_it_so(build):
    x = np.arange(1.0, 13)
    y = x / (1 + x / 150) - 0.3 * NOISE
    trainer = build(model="Vm*x/(K + x)", loss="mse", params="Vm,K")
    fit = trainer.fit(x, y, bounds={"K": (0, None)})
    result = derive.summary(fit, x, y, interval="profile")
    low, high = ends(result.table[1])
    limit = result.statistics["rss"] * (1 + stats.f.ppf(0.95, 1, 10) / 10)
    assert least_rss(x / (low + x), y) == approx(limit, 1e-4)
    assert high == np.inf and least_rss(x, y) < limit
    assert (
        "open for Vm, K" in str(result) and result.as_dict()["table"][1]["high"] is None
    )


def test_a_profile_stops_at_a_bound(decay):
    fit = decay.fit(T, Y, bounds={"k": (0, decay.fit(T, Y).params.k + 0.01)})
    k = derive.summary(fit, T, Y, interval="profile").table[1]
    assert k["high"] == approx(fit.params.k + 0.01) and k["low"] < fit.params.k - 0.05


def test_derived_quantities_take_entries_and_whole_vectors(build, sample):
    a, b, _, k = sample
    x = np.column_stack([a, b])
    fit = build("logistic").fit(x, k)
    result = derive.summary(fit, x, k, derived={"odds": "exp(w)", "gap": "w[0] - w[1]"})
    rows = {row["name"]: row for row in result.table}
    odds = np.exp(fit.params.w[1])
    assert rows["odds[1]"]["estimate"] == approx(odds)
    assert rows["odds[1]"]["stderr"] == approx(odds * rows["w[1]"]["stderr"])
    contrast = np.array([1, -1, 0])
    assert rows["gap"]["stderr"] ** 2 == approx(contrast @ result.covariance @ contrast)
    low, high = result.band([[5.0, 0.0], [-5.0, 0.0]])
    assert low.min() > 0 and high.max() < 1


def test_counts_have_their_constants_however_the_loss_is_typed(build, sample):
    x, rng = sample[0][:, None], np.random.default_rng(0)
    y = rng.poisson(np.exp(3 + x[:, 0]))
    typed = build("poisson", loss="yhat - y*log(yhat)", likelihood=True)
    for trainer in (build("poisson"), typed):
        fit = trainer.fit(x, y)
        result, mean = derive.summary(fit, x, y), fit.predict(x)
        likelihood = stats.poisson.logpmf(y, mean).sum()
        assert result.statistics["log_likelihood"] == approx(likelihood)
        deviance = 2 * (stats.poisson.logpmf(y, y).sum() - likelihood)
        assert result.statistics["deviance"] == approx(deviance) and not result.warnings
    band = np.ravel(result.band([[0.0]], kind="prediction"))
    assert band == approx(stats.poisson.interval(0.95, np.exp(fit.params.b)), abs=1)
    assert "than a Poisson" in str(derive.summary(typed.fit(x, 5 * y), x, 5 * y))


def test_shares_with_weights_are_binomial_counts(build):
    x, trials, y = (
        T[:, None],
        np.arange(10, 22),
        np.array([1, 2, 2, 5, 4, 7, 9, 8, 12, 15, 15, 20]),
    )
    named = build(model="sigmoid(w @ x + b)", loss="binomial", params="w,b")
    fit = named.fit(x, y, trials=trials)
    expected = derive.summary(fit, x, y, trials=trials).statistics
    likelihood = stats.binom.logpmf(y, trials, fit.predict(x)).sum()
    assert expected["log_likelihood"] == approx(likelihood)
    fit = build("logistic").fit(x, y / trials, sample_weight=trials, stderr=True)
    assert derive.summary(fit, x, y / trials).statistics == approx(expected)


def test_a_constant_rate_has_the_whole_likelihood(build):
    fit = build(model="m", loss="poisson", params="m").fit([1, 4, 2, 5])
    found = derive.summary(fit, [1, 4, 2, 5]).statistics["log_likelihood"]
    assert found == approx(stats.poisson.logpmf([1, 4, 2, 5], 3).sum())


def test_the_likelihood_of_a_fit_to_logarithms_is_that_of_y(build):
    y, loss = np.exp(0.1 * NOISE - 0.4 * T), "(log(y) - log(yhat))^2"
    fit = build(model="a*exp(-k*t)", loss=loss, params="a,k").fit(T, y)
    expected = stats.lognorm.logpdf(y, fit.loss**0.5, scale=fit.predict(T)).sum()
    assert derive.summary(fit, T, y).statistics["log_likelihood"] == approx(expected)


def test_rows_with_gaps_are_left_out_on_request(decay):
    y = np.where(np.arange(12) == 4, np.nan, Y)
    result = derive.summary(decay.fit(T, y, drop_missing=True), T, y)
    t, y = np.delete(T, 4), np.delete(Y, 4)
    assert result.table == derive.summary(decay.fit(t, y), t, y).table


def test_nested_fits_get_an_f_test_and_other_data_a_refusal(decay):
    small = derive.summary(decay.fit(T, Y, fixed={"a": 4.5}), T, Y)
    large = derive.summary(decay.fit(T[::-1], Y[::-1]), T[::-1], Y[::-1])
    found, rss = derive.compare(small, large), large.statistics["rss"]
    f = (small.statistics["rss"] - rss) / (rss / 10)
    assert [found.statistic, found.p] == approx([f, stats.f.sf(f, 1, 10)])
    assert found.delta_aic == approx(12 * np.log(rss / small.statistics["rss"]) + 2)
    assert derive.compare(large, large).test is None
    with pytest.raises(InputError, match="different data"):
        derive.compare(small, derive.summary(decay.fit(T, 2 * Y), T, 2 * Y))


def test_nested_likelihoods_get_a_ratio_test(build, sample):
    a, b, _, k = sample
    inputs = a[:, None], np.column_stack([a, b])
    fits = [build("logistic").fit(x, k) for x in inputs]
    found = derive.compare(*map(derive.summary, fits, inputs, [k, k]))
    ratio = 120 * (fits[0].loss - fits[1].loss)
    assert [found.statistic, found.p] == approx([ratio, stats.chi2.sf(ratio, 1)])


@pytest.mark.parametrize(
    ("options", "request_", "said"),
    [
        ({}, {"level": 95}, "between 0 and 1"),
        ({}, {"interval": "bootstrap"}, "'wald' or 'profile'"),
        ({}, {"derived": {"k": "2*k"}}, "is a parameter"),
        ({}, {"derived": {"h": "k*t"}}, "t is neither a parameter"),
        ({}, {"derived": {"h": "2"}}, "uses no parameter"),
        ({"sample_weight": T}, {}, "the data and weights of the fit"),
        ({"stderr": "robust"}, {"interval": "profile"}, "use Wald"),
    ],
)
def test_wrong_requests_are_refused(decay, options, request_, said):
    with pytest.raises(InputError, match=said):
        derive.summary(decay.fit(T, Y, **options), T, Y, **request_)


def test_a_prediction_band_does_not_depend_on_the_unit_of_the_weights(decay):
    bands = [
        derive.summary(decay.fit(T, Y, sample_weight=unit * T, stderr=True), T, Y).band(
            [1.0, 5.0], kind="prediction"
        )
        for unit in (1, 1e6)
    ]
    assert np.array(bands[0]) == approx(np.array(bands[1]))


def test_a_typed_squared_error_is_the_named_one(build, decay):
    typed = build(model="a*exp(-k*t)", loss="(yhat - y)^2/2", params="a,k")
    ours = derive.summary(typed.fit(T, Y), T, Y)
    named = derive.summary(decay.fit(T, Y), T, Y)
    bands = [each.band([2.0], kind="prediction") for each in (ours, named)]
    assert np.array(bands[0]) == approx(np.array(bands[1]))
    smaller = derive.summary(decay.fit(T, Y, fixed={"k": 0.3}), T, Y)
    assert derive.compare(smaller, ours).p == approx(derive.compare(smaller, named).p)


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_a_fit_of_logarithms_has_the_bands_of_a_line_through_them(build, kind):
    y, x = 5 * np.exp(-0.4 * T + 0.2 * NOISE), T[:, None]
    logs = build(model="a*exp(-k*t)", loss="(log(y) - log(yhat))^2", params="a,k")
    line = derive.summary(build("linear").fit(x, np.log(y)), x, np.log(y))
    found = derive.summary(logs.fit(T, y), T, y).band(T, kind=kind)
    assert np.log(found) == approx(np.array(line.band(x, kind=kind)), abs=1e-4)


def test_a_derived_quantity_may_use_an_earlier_one(decay):
    derived = {"life": "1/k", "area": "a*life", "same": "a/k"}
    *_, area, same = derive.summary(decay.fit(T, Y), T, Y, derived=derived).table
    assert ends(area) == approx(ends(same))


def test_likelihoods_without_y_are_compared_though_their_covariates_differ(build):
    def summary(loss, params, **data):
        trainer = build(loss=loss, params=params, likelihood=True)
        return derive.summary(trainer.fit(**data), **data)

    small = summary("exp(b)*t - b", "b", t=T)
    large = summary("exp(b + c*u)*t - b - c*u", "b,c", t=T, u=NOISE)
    gain = large.statistics["log_likelihood"] - small.statistics["log_likelihood"]
    assert derive.compare(small, large).statistic == approx(2 * gain)
    with pytest.raises(InputError, match="different data"):
        derive.compare(summary("exp(b)*t - b", "b", t=2 * T), large)
