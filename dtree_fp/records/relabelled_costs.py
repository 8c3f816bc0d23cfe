"""A tree's loss matrix and class weights, when its classes change."""

from collections.abc import Hashable, Sequence

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.schema import Column, Schema


def with_more_classes(schema: Schema, labels: tuple[Hashable, ...]) -> Schema:
    """The schema for `labels`, which begin with its own classes. The others get the usual costs.

    That is a weight of 1, and a loss of 1 for a mistake. Where every old answer can cost more than
    1, the loss is raised to match, or the new class would win wherever the old ones are mixed.
    """
    if labels == schema.classes:
        return schema
    old, loss, factors = len(schema.classes), schema.loss, schema.class_weight
    if loss is not None:
        usual = max(1.0, np.max(loss, axis=0).min())
        matrix = usual * (1 - np.eye(len(labels)))
        matrix[:old, :old] = loss
        loss = tuple(map(tuple, matrix.tolist()))
    if factors is not None:
        factors += (1.0,) * (len(labels) - old)
    target = Column(schema.target.name, "category", labels)
    return attrs.evolve(schema, target=target, loss=loss, class_weight=factors)


def merged_classes(
    schema: Schema, labels: tuple[Hashable, ...], groups: Sequence[int], shares: Sequence[float]
) -> Schema:
    """The schema once each class `i`, with `shares[i]` of the weight, joins `labels[groups[i]]`.

    The costs are means, under which the training rows weigh what they did. Confusing two classes
    that are now one is no longer a mistake.
    """
    members = np.equal.outer(np.arange(len(labels)), groups)

    def mixture(amounts: Array) -> Array:
        parts = members * amounts
        parts = np.where(parts.any(axis=1, keepdims=True), parts, members)
        return np.asarray(parts / parts.sum(axis=1, keepdims=True))

    loss, factors, weights = schema.loss, schema.class_weight, np.array(shares)
    if loss is not None:
        mixed = mixture(weights)
        matrix = mixed @ np.array(loss) @ mixed.T
        np.fill_diagonal(matrix, mixed @ np.diagonal(loss))
        loss = tuple(map(tuple, matrix.tolist())) if matrix.any() else None
    if factors is not None:
        unweighted = weights / np.where(factors, factors, 1)
        factors = tuple((mixture(unweighted) @ factors).tolist())
    target = Column(schema.target.name, "category", labels)
    return attrs.evolve(schema, target=target, loss=loss, class_weight=factors)
