"""The loss and its gradient in PyTorch, JAX and scikit-learn, by their stable losses.

A peer converts its data and compiles its code once, outside the timing.
Calling it returns the loss and the flat gradient.
"""

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn._loss import loss as losses
from sklearn.linear_model._linear_loss import LinearModelLoss
from torch.nn import functional

from benchmarks.problems import CLASSES

jax.config.update("jax_enable_x64", True)


def _scores(model, p, x, tanh, exp):
    if model == "curve":
        return p[0] * exp(-p[1] * x) + p[2]
    if model == "mlp":
        return tanh(x @ p[0].T + p[1]) @ p[2].T + p[3]
    return x @ (p[0].T if model == "softmax" else p[0]) + p[1]


def pytorch(problem):
    x, y = torch.from_numpy(problem.x), torch.from_numpy(problem.y)
    params = [
        torch.tensor(value, dtype=torch.float64, requires_grad=True)
        for value in problem.params.values()
    ]
    loss_of = {
        "logistic": functional.binary_cross_entropy_with_logits,
        "linear": lambda z, y: functional.mse_loss(z, y) / 2,
        "poisson": functional.poisson_nll_loss,
        "softmax": functional.cross_entropy,
        "mlp": functional.cross_entropy,
        "curve": functional.mse_loss,
        "custom": lambda z, y: torch.logaddexp(z - y, y - z).mean() - np.log(2),
    }[problem.model]

    def run():
        loss = loss_of(_scores(problem.model, params, x, torch.tanh, torch.exp), y)
        return loss.item(), [g.numpy() for g in torch.autograd.grad(loss, params)]

    return run


def jax_function(problem):
    """Return the jitted loss and gradient, as a function of a list of parameters."""

    def categorical(z, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], axis=1)

    error = {
        "logistic": lambda z, y: jax.nn.softplus(z) - y * z,
        "linear": lambda z, y: (z - y) ** 2 / 2,
        "poisson": lambda z, y: jnp.exp(z) - y * z,
        "softmax": categorical,
        "mlp": categorical,
        "curve": lambda z, y: (z - y) ** 2,
        "custom": lambda z, y: jnp.logaddexp(z - y, y - z) - np.log(2),
    }[problem.model]

    @jax.jit
    @jax.value_and_grad
    def both(params, x, y):
        return error(_scores(problem.model, params, x, jnp.tanh, jnp.exp), y).mean()

    x, y = jnp.asarray(problem.x), jnp.asarray(problem.y)
    return lambda params: both(params, x, y)


def jitted_jax(problem):
    both = jax_function(problem)
    params = [jnp.asarray(value) for value in problem.params.values()]
    return lambda: jax.block_until_ready(both(params))


def scikit_learn(problem):
    kind = {
        "logistic": losses.HalfBinomialLoss,
        "linear": losses.HalfSquaredError,
        "poisson": losses.HalfPoissonLoss,
        "softmax": lambda: losses.HalfMultinomialLoss(n_classes=CLASSES),
    }.get(problem.model)
    if kind is None:
        return None
    linear = LinearModelLoss(kind(), fit_intercept=True)
    weights, bias = problem.params.values()
    coef = np.concatenate([weights, np.asarray(bias)[..., None]], axis=-1)
    y = problem.y.astype(float)
    threads = 1 if len(y) < 10_000 else torch.get_num_threads()

    def run():
        loss, gradient = linear.loss_gradient(coef, problem.x, y, n_threads=threads)
        return loss, [gradient[..., :-1], gradient[..., -1]]

    return run


PEERS = {"PyTorch": pytorch, "JAX": jitted_jax, "scikit-learn": scikit_learn}
