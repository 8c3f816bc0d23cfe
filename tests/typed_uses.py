"""Uses of the package that mypy and pyright must accept, and mistakes that both must reject.

Nothing here is run. Each mistake carries an ignore comment, and a comment that a checker does not
need is an error, so the check fails as soon as a mistake gets through.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=true

from typing import Any, assert_type

import attrs
import numpy as np

import dtree_fp as dt


@attrs.frozen
class Penguin:
    flipper_length_mm: float
    species: str


def growing_and_judging() -> None:
    data = dt.read("data/penguins.csv", target="species")
    train, test = dt.train_test_split(data)
    tree = dt.cart(train, max_depth=3, categories="multiway")
    assert_type(dt.evaluate(tree, test), dt.Evaluation)
    print(f"{dt.evaluate(tree, test).accuracy:.0%}", dt.evaluate(tree, test).accuracy > 0.9)
    dt.build(data, dt.greedy(dt.gini_gain, min_leaf=5), max_depth=3)
    dt.build(data, lambda rows: dt.best_split(rows, dt.information_gain))
    dt.cross_validate(data, dt.c45).to_frame()
    dt.prune.pessimistic(dt.c45(data, prune=False), data=data)


def reading_a_tree(tree: dt.Tree) -> None:
    print([leaf.stats.rows for leaf in dt.leaves(tree)])
    match tree:
        case dt.Node(dt.Threshold(feature, _), _):
            assert_type(feature, str)
        case _:
            pass


def rows_of_any_kind(tree: dt.Tree, penguins: list[Penguin]) -> None:
    dt.predict(tree, penguins)
    dt.predict_one(tree, penguins[0])
    dt.explain(tree, {"flipper_length_mm": 210})
    dt.evaluate(tree, penguins)
    dt.prune.reduced_error(tree, penguins)
    dt.refit(tree, penguins)


def an_own_criterion(data: dt.Dataset) -> None:
    def tsallis(p: np.ndarray[Any, Any]) -> Any:
        return (1 - (p**1.5).sum(axis=0)) / 0.5

    dt.grow(data, 0.5 * dt.decrease(tsallis, concave=True) + dt.gini_gain)
    dt.grow(data, dt.veto(dt.gini_gain, when=lambda s: s.sizes.min(axis=0) < 5))


def mistakes(data: dt.Dataset, tree: dt.Tree) -> None:
    dt.grow(data, dt.gini_gain, categories="multi")  # type: ignore[arg-type]
    dt.cart(data, categories="multi")  # type: ignore[arg-type]
    dt.greedy(dt.gini_gain, missing="drop")  # type: ignore[arg-type]
    dt.criteria.lookahead(data, categories="multi")  # type: ignore[arg-type]
    dt.cart(data, max_dept=3)  # type: ignore[call-arg]
    dt.c45(data, max_dept=3)  # type: ignore[call-arg]
    dt.id3(data, max_depth="3")  # type: ignore[arg-type]
    dt.greedy(dt.gini_gain, max_depth=3)  # type: ignore[call-arg]
    print(dt.evaluate(tree, data).acuracy)  # type: ignore[attr-defined]
    dt.grwo(data, dt.gini_gain)  # type: ignore[attr-defined]
