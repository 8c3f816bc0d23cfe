"""Converting a fitted scikit-learn tree."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import Array, collector_paused, import_extra
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.tables import as_names, made_up_names
from dtree_fp.sklearn.categories import encoded_features, subset_splits
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree
from dtree_fp.tree.splits import Threshold

# All that a node holds in scikit-learn 1.6 to 1.10. Anything more could change where a row goes.
_NODE_FIELDS = {
    "feature",
    "impurity",
    "left_cat_bitset",
    "left_child",
    "missing_go_to_left",
    "n_node_samples",
    "right_child",
    "split_kind",
    "threshold",
    "weighted_n_node_samples",
}


def _check_translatable(model: Any) -> None:
    trees = import_extra("sklearn.tree", "sklearn")
    name = type(model).__name__
    if not isinstance(model, trees.BaseDecisionTree):
        raise TypeError(
            f"from_sklearn needs one scikit-learn decision tree, not a {name}. "
            "Pass a member of an ensemble's estimators_, or the last step of a pipeline."
        )
    import_extra("sklearn.utils.validation", "sklearn").check_is_fitted(model)
    if type(model).predict is not trees.BaseDecisionTree.predict:
        raise TypeError(f"{name} has its own predict method, which from_sklearn cannot translate.")
    if unknown := set(model.tree_.__getstate__()["nodes"].dtype.names) - _NODE_FIELDS:
        raise ValueError(
            f"This tree's nodes have a {min(unknown)!r}, which from_sklearn cannot translate. "
            "It knows the trees of scikit-learn 1.6 to 1.10."
        )


def _exact_cuts(cuts: Array) -> list[float]:
    """For each cut, the largest float64 that is at most the cut once rounded to float32."""
    low = cuts.astype(np.float32)
    low = np.where(low > cuts, np.nextafter(low, -np.inf), low)
    middle = (low.astype(np.float64) + np.nextafter(low, np.inf)) / 2
    rounds_up = middle.astype(np.float32) > low
    return np.where(rounds_up, np.nextafter(middle, -np.inf), middle).tolist()  # type: ignore[no-any-return]


def _short_cut(cut: float) -> float:
    """The shortest decimal within half a float32 step of a cut."""
    slack = abs(float(np.spacing(np.float32(cut)))) / 2
    decimals = (float(f"{cut:.{digits}g}") for digits in range(1, 10))
    return next((short for short in decimals if abs(short - cut) <= slack), cut)


def _feature_names(model: Any, given: Sequence[str] | None) -> tuple[str, ...]:
    width = model.n_features_in_
    own = getattr(model, "feature_names_in_", made_up_names(width))
    names = as_names(own if given is None else given)
    if not len(names) == len(set(names)) == width:
        raise ValueError(f"feature_names must be {width} different names, one for each column.")
    return names


def _with_class_weight(schema: Schema, model: Any) -> Schema:
    """The factors of "balanced" cannot be kept, because the model does not keep them either."""
    if not (schema.classes and isinstance(model.class_weight, Mapping)):
        return schema
    factors = tuple(float(model.class_weight.get(label, 1)) for label in schema.classes)
    return attrs.evolve(schema, class_weight=factors)


def _of_classifier(model: Any) -> tuple[Column, list[Any], Array, Array]:
    if model.n_outputs_ > 1:
        raise ValueError("This classifier has several outputs. Fit one tree for each output.")
    labels, shares = tuple(model.classes_.tolist()), model.tree_.value[:, 0]
    weight = model.tree_.weighted_n_node_samples
    sums = shares * weight[:, None]
    values = [labels[best] for best in shares.argmax(axis=1)]
    return Column("y", "category", labels), values, weight - sums.max(axis=1), sums


def _of_regressor(model: Any) -> tuple[Column, list[Any], Array, Array]:
    answers, weight = model.tree_.value[:, :, 0], model.tree_.weighted_n_node_samples
    single = model.n_outputs_ == 1
    # The target's sum can be recovered only from a mean.
    is_mean = single and model.criterion != "absolute_error" and model.monotonic_cst is None
    sums = answers[:, : int(is_mean)] * weight[:, None]
    values = (answers[:, 0] if single else answers).tolist()
    return Column("y"), values, model.tree_.impurity * weight, sums


def from_sklearn(
    model: Any, *, feature_names: Sequence[str] | None = None, exact: bool = True
) -> Tree:
    """A fitted scikit-learn tree as a `Tree` that predicts the same, with its statistics.

    scikit-learn rounds features to float32 before it compares them, so each threshold moves to
    where that rounding changes sides. `exact=False` gives short decimals instead, for reading;
    a value within one float32 step of a threshold can then take the other branch.
    A categorical split becomes a `Subset`, and an unseen category goes where missing values go.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1.9], [3.0]], ["short", "long"])
    >>> from_sklearn(model).split.at
    2.4499999284744263
    >>> dt.to_dict(from_sklearn(model, feature_names=["petal"], exact=False))
    {'petal': {'<= 2.45': 'short', '> 2.45': 'long'}}
    """
    _check_translatable(model)
    of_model = _of_classifier if hasattr(model, "classes_") else _of_regressor
    target, values, risk, sums = of_model(model)
    names, source = _feature_names(model, feature_names), model.tree_
    categorical = encoded_features(model, names)
    subsets = subset_splits(source, categorical)
    features = tuple(
        categorical[position].column if position in categorical else Column(name)
        for position, name in enumerate(names)
    )
    named_sums = () if target.is_coded else ("y",) * sums.shape[1]
    schema = _with_class_weight(
        Schema(features, target, sums=named_sums, estimates_target=bool(named_sums)), model
    )
    with np.errstate(over="ignore", invalid="ignore"):  # a cut at infinity asks only for gaps
        cuts = _exact_cuts(source.threshold) if exact else list(map(_short_cut, source.threshold))
    totals = source.n_node_samples, source.weighted_n_node_samples, np.maximum(risk, 0), sums
    links = source.children_left, source.children_right, source.feature, source.missing_go_to_left
    nodes = zip(range(len(cuts)), np.column_stack(totals).tolist(), np.column_stack(links).tolist())
    made: dict[int, Tree] = {}
    with collector_paused():
        for i, total, (left, right, feature, gaps_left) in reversed(list(nodes)):  # children first
            rows, weight, own_risk, *own_sums = total
            stats = Stats(rows, weight, own_risk, own_sums)
            if left < 0:
                made[i] = Leaf(values[i], stats=stats, schema=schema)
                continue
            made[i] = Node(
                subsets[i] if i in subsets else Threshold(names[feature], cuts[i]),
                (made.pop(left), made.pop(right)),
                missing=0 if gaps_left else 1,
                value=values[i],
                stats=stats,
                schema=schema,
            )
    return made[0]
