"""Published studies, from the command line, against R, iminuit and statsmodels."""

import json

import pytest
from pytest import approx

MICHAELIS = '--model "Vm*conc/(K + conc)" --params Vm,K --y rate'
DENSITY = (
    "f*(G/2)/((M - m0)^2 + G^2/4)/(atan(2*(120 - m0)/G) - atan(2*(60 - m0)/G))"
    " + (1 - f)*k*exp(-k*(M - 60))/(1 - exp(-60*k))"
)
STATISTICS = {"sigma": "residual_sd", "logLik": "log_likelihood"}
STATISTICS |= {"loglik": "log_likelihood"}
STATISTICS |= {k: k for k in ("df", "rss", "aic", "chi2", "deviance", "dispersion")}


@pytest.fixture
def study(command, shared_data):
    """Train on a study's file, and return the JSON with the study's references."""
    folder = shared_data / "studies"
    studies = json.loads((folder / "expected.json").read_text())

    def run(name, flags):
        found = command(f"train {flags} '{folder / studies[name]['data']}' --json").json
        return found, studies[name].get("references", [studies[name]])

    return run


def agrees(found, reference, names=None, rel=1e-4):
    """Compare all that a reference gives. `names` are ours, in its order."""
    rows = {row["name"]: row for row in found["table"]}
    theirs = list(reference["estimates"])
    intervals = reference.get(f"{found['interval']}95")
    for name, ours in zip(theirs, names or theirs, strict=True):
        row, error = rows[ours], reference["stderr"][name]
        assert row["estimate"] == approx(reference["estimates"][name], abs=2e-3 * error)
        assert row["stderr"] == approx(error, rel=rel)
        if intervals:
            assert [row["low"], row["high"]] == approx(
                intervals[name], abs=0.01 * error
            )
        if "p" in reference:
            assert row["p"] == approx(reference["p"][name], abs=1e-5)
    for key in reference.keys() & STATISTICS.keys():
        assert found["statistics"][STATISTICS[key]] == approx(reference[key], rel=1e-5)
    return rows


@pytest.mark.parametrize("interval", ["wald", "profile"])
def test_michaelis_menten(study, interval):
    found, references = study("michaelis_menten", f"{MICHAELIS} --interval {interval}")
    agrees(found, references[1])


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_bands_of_the_saved_michaelis_menten(study, command, write, kind):
    bands = study("michaelis_menten", f"{MICHAELIS} --save a.json")[1][1]["bands"]
    write({"conc": bands["conc"]})
    found = command(f"predict a.json data.csv --interval {kind} --json").json
    for side, sign in (("low", -1), ("high", 1)):
        halves = [
            sign * (a - b) for a, b in zip(found[side], found["yhat"], strict=True)
        ]
        assert halves == approx(bands[f"{kind}95_halfwidth"], rel=1e-6)


def test_separate_k_and_its_f_test(study, command):
    for k, file in (("K", "a.json"), ("K[state]", "b.json")):
        flags = f'--model "Vm[state]*conc/({k} + conc)" --params "Vm[state],{k}"'
        flags += f" --y rate --interval profile --save {file}"
        found, (reference, anova) = study("separate_K_and_f_test", flags)
    agrees(found, reference, [row["name"] for row in found["table"]])
    test = command("compare a.json b.json --json").json
    assert (test["test"], test["df"]) == ("F", anova["df"])
    assert [test["statistic"], test["p"]] == approx([anova["F"], anova["p"]])
    assert [fit["aic"] for fit in test["fits"]] == approx(anova["aic"])


def test_ryegrass_and_its_ed90(study):
    flags = 'dose_response --y rootl --derive "ed90 = ec50*9^(1/hill)"'
    found, references = study("ryegrass_ed90", flags)
    agrees(found, references[3])
    agrees(study("ryegrass_ed90", f"{flags} --interval profile")[0], references[2])


def test_binomial_ld50(study):
    flags = '--model "1/(1 + (dose/e)^b)" --params b,e --loss binomial'
    found, (drc,) = study(
        "binomial_ld50", f"{flags} --y affected --column trials=total"
    )
    agrees(found, drc, ["b", "e"])


def test_weights_of_one_over_y_squared(study):
    flags = (
        '--model "A1*exp(-k1*time) + A2*exp(-k2*time)" --params A1,k1,A2,k2 --y conc'
    )
    flags += ' --weights "1/y^2" --start k1=2,k2=0.2 --interval profile'
    found, (nls,) = study("weights_1_over_y2", f'{flags} --derive "half = log(2)/k2"')
    row = agrees(found, nls)["half"]
    assert {key: row[key] for key in nls["half_life"]} == approx(nls["half_life"], 1e-5)


def test_known_sigma(study):
    flags = '--model "a + b*x" --params a,b --sigma sy --interval profile'
    found, (minuit,) = study("known_sigma", flags)
    agrees(found, minuit)
    assert "larger than the error bars allow" in found["warnings"][0]


def test_unbinned_z_peak(study):
    flags = f'--model "{DENSITY}" --loss "-log(yhat)" --likelihood --params m0,G,f,k'
    flags += " --interval profile"
    found, (minuit,) = study("z_unbinned", flags)
    agrees(found, minuit, rel=1e-3)  # HESSE takes finite differences.
    assert found["statistics"]["log_likelihood"] == approx(-minuit["nll"])


def test_admissions(study):
    found, (glm,) = study("admissions_logit", "logistic --y admit --categorical rank")
    ranks = [f"w[rank={rank}]" for rank in (2, 3, 4)]
    agrees(found, glm, ["b", "w[gre]", "w[gpa]", *ranks])


def test_insurance_with_an_exposure(study):
    flags = "poisson --y Claims --categorical District --exposure Holders"
    found, (glm,) = study("insurance_poisson", flags)
    agrees(found, glm, [row["name"] for row in found["table"]])
    assert not found["warnings"]


def test_gamma_claims(study):
    flags = '--model "exp(w @ x + b)" --params "w[n],b" --loss gamma --y PAID'
    found, (glm,) = study("autoclaims_gamma", f"{flags} --x STATE,GENDER,AGE")
    agrees(found, glm, [row["name"] for row in found["table"]])


def test_clustered_and_robust_errors(study):
    found, (ols,) = study("petersen_cluster", "linear --x x --cluster firm")
    agrees(found, ols, ["b", "w[x]"])
    found, _ = study("petersen_cluster", "linear --x x --robust")
    agrees(found, ols | {"stderr": ols["stderr_hc0"]}, ["b", "w[x]"])


def test_a_doublet_that_does_not_fit_says_so(study, tmp_path):
    (tmp_path / "doublet.toml").write_text("""
model = "A*(first + 0.75*second) + c0 + c1*(E - 90)"
loss = "poisson"
parameters = "A,mu,split,w,eta,c0,c1"
[define]
u = "(E - mu)/w"
v = "(E - mu + split)/w"
first = "eta/(1 + 4*u^2) + (1 - eta)*exp(-4*log(2)*u^2)"
second = "eta/(1 + 4*v^2) + (1 - eta)*exp(-4*log(2)*v^2)"
""")
    start = "--start A=9e4,mu=92,split=3.6,w=1,eta=0.5,c0=6000,c1=0"
    name = "xps_doublet_pseudo_voigt"
    found, (minuit,) = study(name, f"doublet.toml --y counts {start}")
    agrees(found, minuit)
    assert "deviance is 38.6 times its degrees of freedom" in found["warnings"][0]
