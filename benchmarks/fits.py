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
    row,
    side_by_side,
    summary,
    time_limit,
)

NEAR = 1e-9
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10)
PATIENCE = 12.0  # seconds


def best_peer(peers, loss_of, optimum):
    """Return the fastest peer's name, time and work; no work if none gets near."""
    best, longest = None, ("", 0.0)
    for name, solve in peers.items():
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


def race(works, peers, loss_of):
    """Return the fastest peer that gets as near the optimum as all our works do."""
    losses = [loss_of(work().params) for work in works]
    assert max(losses) <= min(losses) + NEAR * abs(min(losses)), losses
    return best_peer(peers, loss_of, min(losses))


def race_to_a_loss(trainers, problem, activation):
    """Return a network's peer, and our works that stop at the loss which it reaches."""
    solve, data = peer_fits.network(problem, activation), (problem.x, problem.y)
    time, params = once(solve)
    goal = trainers[0].loss(params, *data)
    options = {"start": problem.params, "callback": lambda step: step.loss <= goal}
    works = [partial(trainer.fit, *data, **options) for trainer in trainers]
    losses = [trainers[0].loss(work().params, *data) for work in works]
    assert max(losses) <= goal + NEAR * abs(goal), (losses, goal)
    return ("scikit-learn lbfgs", time, solve), works


def measure(problem, targets):
    """Return the peer, and each target's work."""
    trainers = [problems.trainer(problem.model, target) for target in targets]
    if problem.model == "mlp":
        return race_to_a_loss(trainers, problem, "tanh")
    data = problem.x, problem.y
    options = {"start": problem.params} if problem.model == "curve" else {}
    works = [partial(trainer.fit, *data, **options) for trainer in trainers]
    peers = peer_fits.solvers(problem)
    return race(works, peers, lambda params: trainers[0].loss(params, *data)), works


def report(labels, peer, works, targets, ratios):
    """Time a cell, print its row, and add its ratios."""
    name, time, work = peer
    quick = [work] if work and time < SLOW else []
    times = side_by_side(works + quick)
    time = times.pop() if quick else time
    for target, ours in zip(targets, times, strict=True):
        # A peer that never arrives would give any ratio that we cared to wait for.
        ratios[target] += [time / ours] * bool(work)
    row(
        *labels,
        f"{name}, {duration(time)}" + ("" if work else ", did not get there"),
        *(f"{'' if work else 'over '}{time / ours:.2f}×" for ours in times),
    )


def run(models, sizes, targets):
    """Return each target's ratios."""
    heading("fit", "Model", "Size", "Features", "Fastest peer", *targets)
    ratios = defaultdict(list)
    for model, size, mixed in product(models, sizes, (False, True)):
        problem = problems.problem(model, *size, mixed=mixed)
        labels = model, "{:,} × {}".format(*size), "mixed" if mixed else "scaled"
        report(labels, *measure(problem, targets), targets, ratios)
    summary(ratios)
    return ratios
