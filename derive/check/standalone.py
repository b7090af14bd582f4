"""A standalone module, as the checks call a trainer."""

import inspect
from types import ModuleType
from typing import Any

from derive.language import Problem


def is_standalone(module: ModuleType) -> bool:
    return getattr(module, "_TARGET", None) == "standalone"


def as_trainer(problem: Problem, module: ModuleType) -> ModuleType:
    """Give it equal weights, labels by their positions, and the spec's names."""
    labels = {each.identifier for each in problem.data if each.index}
    optional = {"sample_weight", *(each.identifier for each in problem.constants)}

    def adapted(name: str) -> Any:
        def function(params: Any, /, **given: Any) -> Any:
            own = getattr(module, name)
            unread = optional - inspect.signature(own).parameters.keys()
            for key in labels & given.keys():
                given[key] = given[key].argmax(axis=1)
            by_name = {
                each.name: params[each.identifier] for each in problem.parameters
            }
            found = own(by_name, **{k: v for k, v in given.items() if k not in unread})
            if name != "gradient":
                return found
            return {each.identifier: found[each.name] for each in problem.parameters}

        return function

    predict, loss, gradient = map(adapted, ("predict", "loss", "gradient"))
    trainer = ModuleType(module.__name__)
    vars(trainer).update(
        predict=predict,
        loss=loss,
        gradient=gradient,
        loss_and_gradient=lambda *a, **k: (loss(*a, **k), gradient(*a, **k)),
    )
    return trainer
