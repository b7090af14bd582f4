"""The axes of parameters that are indexed by columns of labels, as in `Vm[state]`."""

from collections.abc import Iterable, Mapping
from typing import Any

from derive.language.syntax import Node, normal_name

Place = tuple[str, int]  # A variable, and one of its axes.


def with_label_axes(table: Mapping[str, Any], trees: Iterable[Node]) -> dict[str, Any]:
    """Return the parameters, with a shape for each indexed one that declares none.

    Parameters that share a column share an axis, and so do columns that index one
    parameter. An axis that nothing names is called after its first column.
    """
    parameters = dict(table["parameters"])
    keys = {normal_name(k): k for k, v in parameters.items() if isinstance(v, dict)}
    links = [
        ((index.text, 0), (node.args[0].text, position))
        for tree in trees
        for node in tree.walk()
        if node.kind == "index" and node.text == "[" and node.args[0].text in keys
        for position, index in enumerate(node.args[1:])
        if index.kind == "name"
    ]
    axes: dict[Place, Any] = {
        (normal_name(name), position): axis
        for name, entry in {**table.get("data", {}), **parameters}.items()
        if isinstance(entry, dict) and isinstance(entry.get("shape"), list)
        for position, axis in enumerate(entry["shape"])
    }
    while open_links := [link for link in links if not set(link) <= axes.keys()]:
        column, place = max(open_links, key=lambda link: len(set(link) & axes.keys()))
        axes[column] = axes[place] = axes.get(column, axes.get(place, column[0]))
    for _, (name, _) in links:
        shape = [axis for (owner, _), axis in sorted(axes.items()) if owner == name]
        parameters[keys[name]] = {"shape": shape, **parameters[keys[name]]}
    return parameters
