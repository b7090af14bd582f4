"""`loss_and_gradient` beside PyTorch, jitted JAX and scikit-learn."""

from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np

from benchmarks import problems
from benchmarks.peer_kernels import PEERS
from benchmarks.timing import duration, heading, row, side_by_side, summary

LARGEST = (2_000_000, 50)


def _flat(loss, gradient):
    return np.concatenate([[loss], *map(np.ravel, gradient)])


def run(models, sizes, targets):
    titles = [f"{target}: ratio, and × one read" for target in targets]
    heading("loss_and_gradient", "Model", "Size", "Fastest peer", *titles)
    ratios, by_peer = defaultdict(list), defaultdict(list)
    cells = [(model, size) for model in models for size in sizes]
    if "logistic" in models and sizes == problems.SIZES:
        cells.append(("logistic", LARGEST))
    for model, size in cells:
        problem = problems.problem(model, *size)
        peers = {name: work for name, peer in PEERS.items() if (work := peer(problem))}
        answers = [_flat(*work()) for work in peers.values()]
        ours = [
            partial(trainer.loss_and_gradient, problem.params, problem.x, problem.y)
            for trainer in (problems.trainer(model, target) for target in targets)
        ]
        for (loss, gradient), answer in product((work() for work in ours), answers):
            found = _flat(loss, gradient.values())
            np.testing.assert_allclose(found, answer, 1e-8, 1e-11)
        # A dot product with itself is the quickest way to make NumPy read an array.
        flat = problem.x.ravel(), problem.y.astype(float)
        read, *taken = side_by_side(
            [lambda flat=flat: [part @ part for part in flat], *ours, *peers.values()]
        )
        times = dict(zip(peers, taken[len(ours) :], strict=True))
        best, results = min(times, key=times.get), []
        for target, time in zip(targets, taken, strict=False):
            results.append(f"{times[best] / time:.2f}×, {time / read:.1f}")
            if size != LARGEST:
                ratios[target].append(times[best] / time)
            for name in times if model == "logistic" else ():
                by_peer[f"logistic, {target} against {name}"].append(times[name] / time)
        row(
            model,
            "{:,} × {}".format(*size),
            f"{best}, {duration(times[best])}",
            *results,
        )
    summary(ratios | by_peer)
