"""SGD by row, beside the textbook's NumPy loop and scikit-learn."""

from collections import defaultdict
from functools import partial

import numpy as np
from sklearn.linear_model import SGDClassifier, SGDRegressor

from benchmarks import problems
from benchmarks.timing import duration, heading, row, side_by_side, summary

RATE = 0.001
_LINKS = {"logistic": lambda z: 1 / (1 + np.exp(-z)), "linear": lambda z: z}
_PEERS = {"logistic": partial(SGDClassifier, "log_loss"), "linear": SGDRegressor}


def textbook(problem, epochs):
    link, w, b = _LINKS[problem.model], np.zeros(problem.x.shape[1]), 0.0
    for _ in range(epochs):
        for x, y in zip(problem.x, problem.y, strict=True):
            step = RATE * (y - link(np.dot(x, w) + b))
            w += step * x
            b += step
    return w


def scikit_learn(problem, epochs):
    options = {
        "penalty": None,
        "learning_rate": "constant",
        "tol": None,
        "shuffle": False,
    }
    peer = _PEERS[problem.model](eta0=RATE, max_iter=epochs, **options)
    return peer.fit(problem.x, problem.y).coef_.ravel()


def ours(target, problem, epochs):
    options = {
        "method": "sgd",
        "learning_rate": RATE,
        "batch_size": 1,
        "shuffle": False,
    }
    start = {"w": np.zeros(problem.x.shape[1]), "b": 0.0}
    trainer = problems.trainer(problem.model, target)
    return trainer.fit(
        problem.x, problem.y, epochs=epochs, start=start, **options
    ).params.w


def run(models, sizes, targets):
    """We also record the loss after each epoch, which neither peer does."""
    heading("SGD by row", "Model", "Size", "Epochs", "Target", "Peer", "Ratio")
    ratios = defaultdict(list)
    for model in (model for model in models if model in _PEERS):
        for size in sizes:
            problem = problems.problem(model, *size)
            for target in targets:
                peer = textbook if target == "numpy" else scikit_learn
                epochs = 5 if target == "numba" or size[0] <= 10_000 else 1
                works = (
                    partial(peer, problem, epochs),
                    partial(ours, target, problem, epochs),
                )
                np.testing.assert_allclose(works[0](), works[1](), 1e-7, 1e-10)
                theirs, mine = side_by_side(works)
                ratios[target].append(theirs / mine)
                shown = f"{peer.__name__.replace('_', '-')}, {duration(theirs)}"
                row(
                    model,
                    "{:,} × {}".format(*size),
                    epochs,
                    target,
                    shown,
                    f"{theirs / mine:.1f}×",
                )
    summary(ratios)
