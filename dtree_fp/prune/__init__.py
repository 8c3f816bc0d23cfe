"""Pruning, as pure transforms from tree to tree that share whatever they leave alone."""

from dtree_fp.prune.complexity import Path, Step, cost_complexity, path
from dtree_fp.prune.contenders import Trial, Trials, trials
from dtree_fp.prune.cross_validation import cross_validated, cross_validated_path
from dtree_fp.prune.folding import bottom_up, ineffective
from dtree_fp.prune.pessimism import pessimistic
from dtree_fp.prune.redundancy import redundant
from dtree_fp.prune.size import to_size
from dtree_fp.prune.validation import pre_pruned, reduced_error

__all__ = [
    "Path",
    "Step",
    "Trial",
    "Trials",
    "bottom_up",
    "cost_complexity",
    "cross_validated",
    "cross_validated_path",
    "ineffective",
    "path",
    "pessimistic",
    "pre_pruned",
    "reduced_error",
    "redundant",
    "to_size",
    "trials",
]
