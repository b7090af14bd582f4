"""Families of curves with many local minima, and random data from each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

import derive


@dataclass(frozen=True)
class Family:
    """A model, the range of each true value, and how its input is laid out.

    Attributes:
        noise: As a share of the curve's standard deviation.
    """

    model: str
    ranges: dict[str, Any]
    input: Callable[[np.random.Generator], Any]
    noise: float = 0.1
    loss: str = "mse"

    def trainer(self) -> Any:
        """Return the trainer. A list of ranges stands for a vector."""
        names = (
            f"{name}[{len(ends)}]" if isinstance(ends, list) else name
            for name, ends in self.ranges.items()
        )
        return _built(self.model, self.loss, ",".join(names))

    def draw(self, seed: int) -> tuple[dict[str, Any], Any, Any]:
        """Return true values, and t and y made with them."""
        rng = np.random.default_rng(seed)
        truth = {n: rng.uniform(*np.transpose(ends)) for n, ends in self.ranges.items()}
        t = self.input(rng)
        curve = self.trainer().predict(truth, t)
        return truth, t, curve + self.noise * curve.std() * rng.normal(size=len(t))


@cache
def _built(model: str, loss: str, params: str) -> Any:
    return derive.build(model=model, loss=loss, params=params)


def even(low: float, high: float, rows: int) -> Any:
    return lambda rng: np.linspace(low, high, rows)


def uneven(low: float, high: float, rows: int) -> Any:
    return lambda rng: rng.uniform(low, high, rows)


def by_factors(low: float, high: float, rows: int) -> Any:
    return lambda rng: np.geomspace(low, high, rows)


def ranges(**ends: Any) -> dict[str, Any]:
    return ends


TURN = (-3, 3)
# The search was developed against these.
TUNED = {
    "sine": Family(
        "c + a*sin(w*t + p)",
        ranges(c=(-5, 5), a=(1, 3), w=(0.3, 5), p=TURN),
        even(0, 50, 120),
        0.3,
    ),
    "sine, uneven times": Family(
        "c + a*cos(2*pi*t/T + p)",
        ranges(c=(10, 20), a=(1, 3), T=(3, 90), p=TURN),
        uneven(5e4, 5.04e4, 150),
        0.3,
    ),
    "damped sine": Family(
        "c + a*exp(-t/tau)*sin(2*pi*f*t + p)",
        ranges(c=(0, 1), a=(1, 3), tau=(30, 200), f=(0.01, 0.11), p=TURN),
        even(0, 236, 60),
    ),
    "two sines": Family(
        "a*sin(u*t + p) + b*sin(v*t + q)",
        ranges(a=(1, 3), u=(0.5, 3), p=TURN, b=(0.4, 1), v=(0.5, 6), q=TURN),
        even(0, 40, 200),
        0.2,
    ),
    "narrow peak": Family(
        "c + a*exp(-(t - m)^2/(2*s^2))",
        ranges(c=(5, 10), a=(2, 5), m=(410, 690), s=(0.8, 2)),
        even(400, 700, 400),
        0.5,
    ),
    "overlapping peaks": Family(
        "a*exp(-((t - m)/s)^2) + b*exp(-((t - n)/u)^2) + c",
        ranges(
            a=(2, 5), m=(40, 48), s=(4, 9), b=(1, 4), n=(52, 60), u=(3, 8), c=(0, 1)
        ),
        even(0, 100, 150),
        0.05,
    ),
    "vector of peaks": Family(
        "sum(a*exp(-((t - m)/s)^2))",
        ranges(a=[(1, 5)] * 3, m=[(440, 500), (520, 580), (600, 660)], s=[(8, 30)] * 3),
        even(400, 700, 200),
    ),
    "peak on a slope": Family(
        "a/(1 + ((t - m)/g)^2) + b*t + c",
        ranges(a=(-6, -2), m=(1010, 1090), g=(0.5, 5), b=(0, 0.1), c=(0, 9)),
        even(1000, 1100, 200),
    ),
    "step": Family(
        "a + c*(t > k)",
        ranges(a=(-2, 2), c=(1, 3), k=(10, 90)),
        uneven(0, 100, 300),
        0.7,
    ),
    "broken stick": Family(
        "a + b*t + c*max(t - k, 0)",
        ranges(a=(0, 5), b=(-1, 1), c=(1, 3), k=(20, 80)),
        uneven(0, 100, 80),
    ),
    "three rates": Family(
        "a*exp(-u*t) + b*exp(-v*t) + c*exp(-w*t)",
        ranges(a=(1, 3), u=(0.05, 0.1), b=(1, 3), v=(0.5, 1), c=(1, 3), w=(5, 10)),
        by_factors(0.01, 60, 80),
        0.01,
    ),
    "growth by year": Family(
        "K/(1 + a*exp(-r*(t - 1900)))",
        ranges(K=(100, 300), a=(10, 90), r=(0.04, 0.1)),
        even(1900, 2020, 25),
        0.03,
    ),
    "growth by raw year": Family(
        "K/(1 + exp(b - r*t))",
        ranges(K=(100, 300), b=(97, 99), r=(0.0498, 0.0502)),
        even(1900, 2020, 25),
        0.03,
    ),
    "doses in molar": Family(
        "lo + (hi - lo)/(1 + (t/e)^h)",
        ranges(lo=(0, 20), hi=(80, 110), e=(1e-8, 1e-6), h=(0.6, 3)),
        by_factors(1e-10, 1e-4, 16),
    ),
    "peak, absolute error": Family(
        "c + a*exp(-((t - m)/s)^2)",
        ranges(c=(0, 9), a=(2, 5), m=(10, 90), s=(1, 6)),
        even(0, 100, 150),
        0.3,
        "mae",
    ),
}

# These were written when the search was finished, and it was not changed to suit them.
HELD_OUT = {
    "seasons on a trend": Family(
        "a + b*t + c*cos(2*pi*(t - d)/T)",
        ranges(a=(-9, 9), b=(0.2, 1), c=(1, 3), d=(0, 1), T=(0.7, 11)),
        even(1958, 2020, 400),
        0.05,
    ),
    "Ramsey fringes": Family(
        "c + a*exp(-(t/T)^2)*cos(2*pi*f*t + p)",
        ranges(c=(0.4, 0.6), a=(0.2, 0.4), T=(2e-6, 8e-6), f=(3e5, 4e6), p=TURN),
        even(0, 1e-5, 101),
        0.3,
    ),
    "wave packet": Family(
        "a*exp(-((t - m)/s)^2)*sin(w*t + p)",
        ranges(a=(1, 3), m=(20, 80), s=(5, 15), w=(0.8, 4), p=TURN),
        even(0, 100, 300),
        0.3,
    ),
    "two ringing modes": Family(
        "a*exp(-k*t)*cos(u*t) + b*exp(-r*t)*cos(v*t)",
        ranges(
            a=(1, 3), k=(0.05, 0.3), u=(1, 4), b=(0.5, 2), r=(0.05, 0.3), v=(4.5, 9)
        ),
        even(0, 20, 200),
        0.2,
    ),
    "Fano line": Family(
        "a*(q + (t - m)/g)^2/(1 + ((t - m)/g)^2) + c",
        ranges(a=(1, 2), q=(-3, 3), m=(58, 62), g=(0.05, 0.4), c=(0, 1)),
        even(56, 64, 200),
        0.2,
    ),
    "two dips": Family(
        "c - a/(1 + ((t - m)/g)^2) - b/(1 + ((t - n)/g)^2)",
        ranges(
            c=(1, 2),
            a=(0.02, 0.05),
            m=(2.8e9, 2.86e9),
            g=(2e6, 8e6),
            b=(0.02, 0.05),
            n=(2.88e9, 2.94e9),
        ),
        even(2.75e9, 3e9, 250),
        0.3,
    ),
    "tailing peak": Family(
        "a*exp(-k*(t - m))*(1 + erf((t - m)/s)) + c",
        ranges(a=(1, 9), k=(0.5, 3), m=(3, 12), s=(0.1, 0.5), c=(0, 1)),
        even(0, 20, 250),
    ),
    "peak on an edge": Family(
        "a*tanh((t - e)/w) + b*exp(-((t - m)/s)^2) + c",
        ranges(
            a=(0.4, 1),
            e=(7115, 7125),
            w=(2, 5),
            b=(0.3, 1),
            m=(7130, 7160),
            s=(2, 6),
            c=(0, 1),
        ),
        even(7090, 7190, 160),
        0.05,
    ),
    "two kinks": Family(
        "a + b*abs(t - u) + c*abs(t - v)",
        ranges(a=(0, 5), b=(0.5, 2), u=(15, 40), c=(-2, -0.5), v=(55, 85)),
        uneven(0, 100, 100),
        0.05,
    ),
    "jump on a curve": Family(
        "a*exp(-k*t) + b*(t >= d)",
        ranges(a=(3, 9), k=(0.02, 0.1), b=(-2, -0.7), d=(15, 85)),
        even(0, 100, 120),
    ),
    "rise and fall": Family(
        "a*(1 - exp(-t/u))*exp(-t/v) + c",
        ranges(a=(1, 9), u=(2, 20), v=(100, 900), c=(0, 1)),
        by_factors(0.1, 3000, 50),
        0.05,
    ),
    "two binding sites": Family(
        "a*t/(K + t) + b*t/(L + t)",
        ranges(a=(1, 3), K=(1e-9, 1e-8), b=(1, 5), L=(3e-7, 3e-6)),
        by_factors(1e-10, 1e-4, 30),
        0.02,
    ),
    "adoption by year": Family(
        "M*(1 - exp(-(p + q)*(t - 1980)))/(1 + q/p*exp(-(p + q)*(t - 1980)))",
        ranges(M=(1e5, 1e7), p=(0.003, 0.03), q=(0.2, 0.5)),
        even(1981, 2015, 35),
        0.02,
    ),
    "hormesis": Family(
        "c + (d - c + f*t)/(1 + exp(b*(log(t) - log(e))))",
        ranges(c=(0, 10), d=(90, 110), f=(5, 30), b=(1.8, 3), e=(1, 4)),
        by_factors(0.01, 300, 30),
        0.04,
    ),
}
