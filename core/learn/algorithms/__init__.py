"""One module per algorithm. Each turns its parameters into a blueprint for the grower."""

from collections.abc import Callable

from whytree.core.learn.algorithms import c45, cart, id3, model_tree
from whytree.core.learn.grower import Blueprint
from whytree.core.learn.params import Params
from whytree.core.learn.training_data import Sample

BLUEPRINTS: dict[str, Callable[[Sample, Params], Blueprint]] = {
    "cart": cart.blueprint,
    "id3": id3.blueprint,
    "c45": c45.blueprint,
    "model_tree": model_tree.blueprint,
    "forest": cart.blueprint,
}
