"""How often a fit with no start reaches the loss of the values that made the data.

python -m benchmarks.starts [--seeds 10] [--data FOLDER] [FAMILY ...]
"""

import argparse
from pathlib import Path

from benchmarks import curves
from benchmarks.reference_fits import nist, problems
from benchmarks.timing import heading, row


def reaches(family, seed):
    """Tell whether the fit converges, to a loss no higher than at the true values."""
    trainer = family.trainer()
    truth, t, y = family.draw(seed)
    try:
        return trainer.fit(t, y).loss <= trainer.loss(truth, t, y)
    except trainer.FitError:
        return False


def solves(folder, name):
    """Tell whether the fit reaches NIST's certified sum of squares."""
    problem = nist(folder, name)
    try:
        fit = problem.trainer.fit(**problem.data)
    except problem.trainer.FitError:
        return False
    slack = 1e-24  # the rounding of Lanczos1, whose data are exact
    return fit.loss * fit.rows <= problem.facts["certified_rss"] * (1 + 1e-6) + slack


def score(title, families, seeds):
    heading(title, "Family", "Reached", "Seeds that did not")
    misses = 0
    for name, family in families.items():
        missed = [seed for seed in range(seeds) if not reaches(family, seed)]
        row(name, f"{seeds - len(missed)} of {seeds}", ", ".join(map(str, missed)))
        misses += len(missed)
    print(f"\n{1 - misses / (seeds * len(families)):.1%} in all")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--data", type=Path, help="the folder that holds nist_nls")
    args = parser.parse_args()
    sets = {"Developed against": curves.TUNED, "Written afterwards": curves.HELD_OUT}
    for title, families in sets.items():
        chosen = {n: f for n, f in families.items() if n in (args.families or [n])}
        if chosen:
            score(title, chosen, args.seeds)
    if args.data:
        folder = args.data / "nist_nls"
        missed = [name for name in problems(folder) if not solves(folder, name)]
        print(
            f"\nNIST with no start: {len(missed)} of {len(problems(folder))} missed",
            *missed,
        )


if __name__ == "__main__":
    main()
