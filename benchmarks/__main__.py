"""Time derive-gd beside its peers, check that the answers agree, and print Markdown.

A ratio is the peer's time over ours, so more than 1 means that we are faster.
"""

import argparse
import warnings
from importlib import import_module

from benchmarks import problems
from benchmarks.timing import summary

PARTS = ("fits", "awkward", "kernels", "epochs", "overheads")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument(
    "--models", nargs="+", choices=problems.MODELS, default=problems.MODELS
)
parser.add_argument(
    "--targets", nargs="+", choices=("numpy", "numba"), default=["numpy", "numba"]
)
parser.add_argument("--sizes", nargs="+", metavar="ROWSxFEATURES")
args = parser.parse_args()
sizes = [
    tuple(map(int, size.split("x"))) for size in args.sizes or ()
] or problems.SIZES

warnings.simplefilter("ignore")  # The peers warn at the tolerances that are too loose.
found = {
    part: import_module(f"benchmarks.{part}").run(args.models, sizes, args.targets)
    for part in args.parts
}
if {"fits", "awkward"} <= found.keys():
    print("\nBoth tables of fits together:")
    summary({t: found["fits"][t] + found["awkward"][t] for t in args.targets})
