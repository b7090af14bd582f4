"""`fit` with default options, beside the fastest peer that gets as near the optimum.

Each peer is given the loosest tolerance at which it comes within 1e-9 of the best loss.
"""

from collections import defaultdict
from functools import partial
from itertools import product

from benchmarks import peer_fits, problems
from benchmarks.timing import (
    SLOW,
    duration,
    fastest,
    heading,
    once,
    peak_megabytes,
    row,
    side_by_side,
    summary,
    time_limit,
)

NEAR = 1e-9
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10)
PATIENCE = 12.0  # seconds


def best_peer(problem, loss_of, optimum):
    """Return the fastest peer's name, time and work; no work if none gets near."""
    best, longest = None, ("", 0.0)
    for name, solve in peer_fits.solvers(problem).items():
        for tolerance in TOLERANCES:
            work = partial(solve, tolerance)
            limit = 1.5 * best[1] + 0.2 if best else PATIENCE
            try:
                with time_limit(limit):
                    time, params = once(work)
            except TimeoutError:
                longest = name, limit
                break
            longest = max(longest, (name, time), key=lambda each: each[1])
            gap = (loss_of(params) - optimum) / abs(optimum)
            assert gap > -NEAR, f"{name} found a lower loss than derive-gd, by {-gap}"
            if gap <= NEAR:
                time = min(time, fastest(work)) if time < SLOW else time
                if best is None or time < best[1]:
                    best = name, time, work
                break
    return best or (*longest, None)


def measure(problem, targets):
    """Return the peer, and each target's work."""
    trainers = [problems.trainer(problem.model, target) for target in targets]
    data = problem.x, problem.y
    options = {"start": problem.params} if problem.model in ("curve", "mlp") else {}

    def loss_of(params):
        return trainers[0].loss(params, *data)

    if problem.model == "mlp":
        solve = peer_fits.network(problem)
        time, params = once(solve)
        goal, peer = loss_of(params), ("scikit-learn lbfgs", time, solve)
        options["callback"] = lambda progress: progress.loss <= goal
    works = [partial(trainer.fit, *data, **options) for trainer in trainers]
    losses = [loss_of(work().params) for work in works]
    if problem.model != "mlp":
        goal = min(losses)
        peer = best_peer(problem, loss_of, goal)
    assert max(losses) <= goal + NEAR * abs(goal), (losses, goal)
    return peer, works


def run(models, sizes, targets):
    columns = "Model", "Size", "Features", "Fastest peer"
    heading("fit", *columns, *targets, "Peak MB: ours, peer")
    ratios = defaultdict(list)
    for model, size, mixed in product(models, sizes, (False, True)):
        problem = problems.problem(model, *size, mixed=mixed)
        (name, time, peer), works = measure(problem, targets)
        quick = [peer] if peer and time < SLOW else []
        times = side_by_side(works + quick)
        time = times.pop() if quick else time
        for target, ours in zip(targets, times, strict=True):
            # A peer that never arrives would give any ratio that we cared to wait for.
            ratios[target] += [time / ours] * bool(peer)
        if len(times) == 2:
            ratios[f"{targets[1]} against {targets[0]}"].append(times[0] / times[1])
        memory = [f"{peak_megabytes(work):.0f}" for work in works[:1] + quick]
        row(
            model,
            "{:,} × {}".format(*size),
            "mixed" if mixed else "scaled",
            f"{name}, {duration(time)}" + ("" if peer else ", did not get there"),
            *(f"{'' if peer else 'over '}{time / ours:.1f}×" for ours in times),
            ", ".join(memory),
        )
    summary(ratios)
