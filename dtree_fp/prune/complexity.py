"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from dtree_fp._engine import RISK, WEIGHT, Flat, Links, collapsed, weakest_links
from dtree_fp._support import Array, check_choice, read_only
from dtree_fp._support.tabular import Tabular
from dtree_fp.prune.folding import with_statistics
from dtree_fp.scores.classics import variance_reduction
from dtree_fp.scores.score import CriterionError, Decrease, Score, call_checked, name_of
from dtree_fp.tree.nodes import Tree

Rule: TypeAlias = Literal["lowest", "one_se"]
RULES = get_args(Rule)
Risk: TypeAlias = Literal["errors", "squared_error"] | Score | Callable[[Array], Any] | None
SAME_ALPHA = 1 + 1e-9


class Step(NamedTuple):
    """The best subtree from `alpha` up to the next step's. Amounts are per unit of root weight.

    `error` and `standard_error` are held-out figures, from `cross_validated_path`.
    """

    alpha: float
    leaves: int
    risk: float
    error: float | None = None
    standard_error: float | None = None


class Path(Tabular, tuple[Step, ...]):
    """A tuple of `Step`s, from the largest subtree to the root alone, that prints as a table."""

    __slots__ = ()

    @classmethod
    def of(cls, *columns: Array) -> "Path":
        """The path whose steps have these first fields."""
        return cls(map(Step, *(column.tolist() for column in columns)))

    def best(self, rule: Rule = "lowest") -> Step:
        """The smallest tree of the lowest held-out error, or within one standard error of that.

        >>> fit = lambda rows: dt.grow(rows, dt.gini_gain, max_depth=2)
        >>> steps = dt.prune.cross_validated_path(fit(penguins), penguins, fit)
        >>> steps.best().leaves
        4
        """
        check_choice("rule", rule, RULES)
        columns = self.columns()
        if "error" not in columns:
            raise ValueError("These steps have no held-out errors. Use cross_validated_path.")
        errors = np.array(columns["error"])
        # Each error is a running sum over the steps before it, and has their rounding.
        allowed = errors.min() + 1e-10 * np.maximum.accumulate(np.abs(errors))
        if rule == "one_se":
            allowed += columns["standard_error"][np.flatnonzero(errors <= allowed)[-1]]
        return self[int(np.flatnonzero(errors <= allowed)[-1])]

    def columns(self) -> dict[str, list[Any]]:
        named = zip(Step._fields, zip(*self))
        return {name: list(values) for name, values in named if values[0] is not None}


def node_risks(flat: Flat, risk: Risk) -> Array:
    """Each node's risk as a leaf."""
    classes = bool(flat.schema.classes)
    if isinstance(risk, str):
        check_choice("risk", risk, ("errors",) if classes else ("squared_error",))
    if risk is None or isinstance(risk, str) or (risk == variance_reduction and not classes):
        return flat.stats[:, RISK]
    if not classes or (isinstance(risk, Score) and not isinstance(risk, Decrease)):
        raise ValueError(
            "risk must be an impurity of class shares, such as dt.gini, on a tree of classes. "
            "Leave it out for the tree's own: errors, squared error, or its statistic's."
        )
    impurity = risk.impurity if isinstance(risk, Decrease) else risk
    shares = read_only(flat.class_shares.T.copy())
    with np.errstate(all="ignore"):
        values = call_checked(impurity, shares, shares.shape[1:])
    if not np.isfinite(values).all():
        raise CriterionError(
            f"{name_of(impurity)} is not finite at some node. Use dt.xlogx for 0 log 0."
        )
    return np.asarray(values * flat.stats[:, WEIGHT])


def links_of(flat: Flat, risk: Risk) -> tuple[Links, float]:
    """The tree's weakest links, and the risk of its leaves, per unit of root weight."""
    weight = flat.stats[:, WEIGHT]
    whole = weight[0] or 1.0  # no row may have reached a refitted subtree
    risks = node_risks(flat, risk) / whole
    noise = 1e-12 * np.abs(risks)
    if flat.schema.classes and not flat.schema.loss:  # errors are a difference of two weights
        noise += 1e-14 * weight / whole
    return weakest_links(flat, risks, noise), float(risks[flat.branches == 0].sum())


def cost_complexity(tree: Tree, alpha: float, *, risk: Risk = None) -> Tree:
    """The smallest subtree that minimises `risk + alpha * leaves`, per unit of root weight.

    The risk is the tree's own (errors, its loss matrix, or squared error) unless you give an
    impurity: `dt.gini` is scikit-learn's `ccp_alpha`, and `dt.entropy` is Li Hang's loss.

    >>> len(dt.leaves(dt.prune.cost_complexity(dt.grow(penguins, dt.gini_gain), 0.02)))
    3
    """
    if not alpha >= 0:
        raise ValueError(f"alpha must be a number of at least 0, not {alpha!r}.")
    return collapsed(tree, links_of(with_statistics(tree), risk)[0].alpha <= alpha * SAME_ALPHA)


def path_columns(tree: Tree, risk: Risk) -> tuple[Array, Array, Array]:
    links, least_risk = links_of(with_statistics(tree), risk)
    own = np.flatnonzero((links.spent > 0) & (links.alpha > 0))
    own = own[links.alpha[own].argsort()[::-1]]
    # From the root alone downwards: at each alpha, the links above it are still there.
    alpha = np.append(links.alpha[own], 0.0)
    leaves = 1 + np.append(0, links.spent[own].cumsum()).astype(np.int64)
    # Summed from the leaves up, so that a large risk at the root cannot swamp small ones.
    at_zero = least_risk + links.saved[links.alpha <= 0].sum()
    risks = np.append(at_zero, links.saved[own][::-1]).cumsum()[::-1]
    distinct = np.append(True, alpha[1:] * SAME_ALPHA < alpha[:-1])
    return alpha[distinct][::-1], leaves[distinct][::-1], risks[distinct][::-1]


def path(tree: Tree, *, risk: Risk = None) -> Path:
    """Every subtree that `cost_complexity` can give, as steps with alpha, leaves and risk.

    >>> dt.prune.path(dt.id3(melons))
      alpha  leaves    risk
          0       8       0
    0.02941       4  0.1176
    0.05882       3  0.1765
     0.1471       1  0.4706
    """
    return Path.of(*path_columns(tree, risk))
