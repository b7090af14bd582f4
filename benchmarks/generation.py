"""Time a cold `generate` of real likelihoods and curves, beside that of `logistic`.

    python -m benchmarks.generation [NAME ...]

Each is a whole process with an empty cache, and its time is the processor's.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from statistics import geometric_mean

POSITIVE, SHARE, COUNT = {"min": 0}, {"min": 0, "max": 1}, {"y": {"min": 0}}
FEATURES = {"x": {"shape": ["n"]}}
WEIGHTS = {"w": {"shape": ["n"]}, "b": {}}


def curve(model, params, loss="mse", **keys):
    return {"model": model, "loss": loss, "params": params, **keys}


def density(model, params, **keys):
    return curve(model, params, "-log(yhat)", **keys)


def regression(model, loss, params=(), data=(), **keys):
    params, data = WEIGHTS | dict(params), FEATURES | dict(data)
    return curve(model, params, loss, data=data, **keys)


def normal(mean, spread):
    return f"exp(-(x - {mean})^2/(2*{spread}^2))/({spread}*sqrt(2*pi))"


def pseudo_voigt(u):
    return f"(eta/(1 + 4*{u}^2) + (1 - eta)*exp(-4*log(2)*{u}^2))"


def ordinal(link, levels):
    below = [f"{link}(c{k} - yhat)" for k in range(1, levels)]
    between = [f"{b} - {a}" for a, b in zip(below, below[1:], strict=False)]
    masses = [below[0], *between, f"1 - {below[-1]}"]
    total = " + ".join(f"(y == {k})*({mass})" for k, mass in enumerate(masses))
    cuts = {f"c{k}": {} for k in range(1, levels)}
    return curve("w @ x", {"w": WEIGHTS["w"]} | cuts, f"-log({total})", data=FEATURES)


BERNOULLI = "-y*log(yhat) - (1 - y)*log(1 - yhat)"
SPECS = {
    "normal_mixture": density(
        f"p*{normal('m1', 's1')} + (1 - p)*{normal('m2', 's2')}", "p,m1,s1,m2,s2"
    ),
    "three_normals": density(
        f"p*{normal('m1', 's1')} + q*{normal('m2', 's2')}"
        f" + (1 - p - q)*{normal('m3', 's3')}",
        "p,q,m1,s1,m2,s2,m3,s3",
    ),
    "exponential_mixture": density(
        "p*a*exp(-a*x) + (1 - p)*b*exp(-b*x)",
        {"p": SHARE, "a": POSITIVE, "b": POSITIVE},
    ),
    "zero_inflated_poisson": regression(
        "exp(w @ x + b)",
        "-log((y == 0)*p + (1 - p)*exp(y*log(yhat) - yhat - lgamma(y + 1)))",
        {"v": WEIGHTS["w"], "c": {}},
        COUNT,
        define={"p": "sigmoid(v @ x + c)"},
    ),
    "zero_inflated_negative_binomial": regression(
        "exp(w @ x + b)",
        "-where(y == 0, log(p + (1 - p)*q^r), log(1 - p) + lgamma(y + r) - lgamma(r)"
        " - lgamma(y + 1) + r*log(q) + y*log(1 - q))",
        {"p": SHARE, "r": POSITIVE},
        COUNT,
        define={"q": "r/(r + yhat)"},
    ),
    "hurdle_poisson": regression(
        "exp(w @ x + b)",
        "-where(y == 0, log(p), log(1 - p) + y*log(yhat) - yhat - log(1 - exp(-yhat)))",
        {"p": SHARE},
        COUNT,
    ),
    "tobit": regression(
        "w @ x + b",
        "where(y > 0, log(s) + (y - yhat)^2/(2*s^2), -log(erfc(yhat/(s*sqrt(2)))/2))",
        {"s": POSITIVE},
    ),
    "censored_weibull": regression(
        "exp(w @ x + b)",
        "(y/yhat)^k - event*log(k/yhat*(y/yhat)^(k - 1))",
        {"k": POSITIVE},
    ),
    "censored_log_logistic": regression(
        "exp(w @ x + b)",
        "(1 + event)*log(1 + (y/yhat)^k) - event*log(k/yhat*(y/yhat)^(k - 1))",
        {"k": POSITIVE},
    ),
    "interval_censored_normal": regression(
        "w @ x + b",
        "-log((erf((hi - yhat)/(s*sqrt(2))) - erf((lo - yhat)/(s*sqrt(2))))/2)",
        {"s": POSITIVE},
    ),
    "ordinal_logit": ordinal("sigmoid", 5),
    "item_response_3pl": curve(
        "c + (1 - c)/(1 + exp(-a*(theta - b)))", "a,b,c", BERNOULLI
    ),
    "psychometric": curve(
        "g + (1 - g - lapse)*(1 + erf((x - m)/(s*sqrt(2))))/2", "g,lapse,m,s", BERNOULLI
    ),
    "beta_regression": regression(
        "sigmoid(w @ x + b)",
        "lgamma(yhat*v) + lgamma((1 - yhat)*v) - lgamma(v) - (yhat*v - 1)*log(y)"
        " - ((1 - yhat)*v - 1)*log(1 - y)",
        {"v": POSITIVE},
        {"y": SHARE},
    ),
    "student_t": regression(
        "w @ x + b",
        "lgamma(nu/2) - lgamma((nu + 1)/2) + log(s*sqrt(nu*pi))"
        " + (nu + 1)/2*log(1 + ((y - yhat)/s)^2/nu)",
        {"s": POSITIVE, "nu": POSITIVE},
    ),
    "extreme_value": curve(
        "1 + xi*(x - m)/s", "m,s,xi", "log(s) + (1 + 1/xi)*log(yhat) + yhat^(-1/xi)"
    ),
    "weibull_3": density("k/s*((t - u)/s)^(k - 1)*exp(-((t - u)/s)^k)", "k,u,s"),
    "z_unbinned": density(
        "f*(G/2)/((M - m0)^2 + G^2/4)/(atan(2*(120 - m0)/G) - atan(2*(60 - m0)/G))"
        " + (1 - f)*k*exp(-k*(M - 60))/(1 - exp(-60*k))",
        "m0,G,f,k",
    ),
    "pseudo_voigt_doublet": curve(
        f"A*({pseudo_voigt('u')} + 0.75*{pseudo_voigt('v')}) + c0 + c1*(e0 - 90)",
        "A,mu,split,w,eta,c0,c1",
        "yhat - y*log(yhat)",
        define={"u": "(e0 - mu)/w", "v": "(e0 - mu + split)/w"},
    ),
    "modified_gaussian": curve(
        "A*k/2*exp(k/2*(2*m + k*s^2 - 2*t))*erfc((m + k*s^2 - t)/(sqrt(2)*s))",
        "A,k,m,s",
    ),
    "five_parameter_logistic": curve("d + (a - d)/(1 + (x/c)^b)^g", "a,b,c,d,g"),
    "richards": curve("K*(1 + nu*exp(-r*(t - t0)))^(-1/nu)", "K,nu,r,t0"),
    "oral_dose": curve("dose*ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))", "ka,ke,V"),
    "tight_binding": curve(
        "F*((P + x + K) - sqrt((P + x + K)^2 - 4*P*x))/(2*P)", "F,P,K"
    ),
    "damped_sine": curve("c + a*exp(-t/tau)*sin(2*pi*f*t + p)", "c,a,tau,f,p"),
    "skew_normal": density("2/s*norm_pdf((x - m)/s)*ndtr(a*(x - m)/s)", "m,s,a"),
    "truncated_normal": density(
        "norm_pdf((x - m)/s)/s/(ndtr((hi - m)/s) - ndtr((lo - m)/s))", "m,s"
    ),
    "ordinal_probit": ordinal("ndtr", 5),
    "beta_binomial": curve(
        "sigmoid(a + b*x)",
        "a,b,v",
        "lgamma(yhat*v) + lgamma((1 - yhat)*v) - lgamma(v) - lgamma(y + yhat*v)"
        " - lgamma(n - y + (1 - yhat)*v) + lgamma(n + v)",
    ),
    "censored_gamma": curve(
        "exp(a + b*x)",
        "a,b,k",
        "-where(event == 1, k*log(k/yhat) + (k - 1)*log(y) - k*y/yhat - lgamma(k),"
        " log(1 - gammainc(k, k*y/yhat)))",
    ),
    "voigt_doublet": curve(
        "A*voigt_profile(x - m, s, g) + B*voigt_profile(x - m - d, s, g) + c",
        "A,B,m,d,s,g,c",
    ),
    "baranyi_growth": curve(
        "y0 + mu*A - log(1 + (exp(mu*A) - 1)/exp(ymax - y0))",
        "y0,mu,lag,ymax",
        define={"A": "t + log(exp(-mu*t) + exp(-mu*lag) - exp(-mu*(t + lag)))/mu"},
    ),
    "diode": curve(
        "n*V0/R*lambertw(I0*R/(n*V0)*exp((V + I0*R)/(n*V0))) - I0", "n,R,I0"
    ),
    "ces_production": curve("A*(d*K^rho + (1 - d)*L^rho)^(nu/rho)", "A,d,rho,nu"),
}
_GENERATE = """
import json, sys, derive
specs, keys = json.loads(sys.argv[1])
derive.generate(*specs, out=sys.argv[2], **keys)
"""


def seconds(*specs, **keys):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    with tempfile.TemporaryDirectory() as folder:
        call = json.dumps([specs, keys]), os.path.join(folder, "generated")
        cold = os.environ | {"DERIVE_GD_CACHE": os.path.join(folder, "cache")}
        subprocess.run([sys.executable, "-c", _GENERATE, *call], env=cold, check=True)
    return used() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SPECS))
    unit = sorted(seconds("logistic") for _ in range(3))[1]
    print(f"{'logistic':32} {unit:6.2f} s")
    ratios = []
    for name in parser.parse_args().names or SPECS:
        time = seconds(name=name, **SPECS[name])
        ratios.append(time / unit)
        print(f"{name:32} {time:6.2f} s {ratios[-1]:5.1f} times as long", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.1f}, most {max(ratios):.1f}")


if __name__ == "__main__":
    main()
