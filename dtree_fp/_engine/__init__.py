"""The private engine, where all mutation lives. This module is the only way in."""

from dtree_fp._engine import tallies
from dtree_fp._engine.ancestry import depths, lies_under, paths_to_root
from dtree_fp._engine.binned_growth import BinnedGrowth
from dtree_fp._engine.bins import Bins
from dtree_fp._engine.distributed import column_summaries
from dtree_fp._engine.dividing import Divider, Part
from dtree_fp._engine.entries import keeping_sort, take_sharing_sort
from dtree_fp._engine.flat import OWN, RISK, ROWS, SHARED, WEIGHT, Flat, flat_of, grown_tree
from dtree_fp._engine.frontier import MISSING_POLICIES, Rules
from dtree_fp._engine.growth import Growth
from dtree_fp._engine.jit import clock, expect
from dtree_fp._engine.ledger import Loss, describe_groups, tree_schema
from dtree_fp._engine.probing import all_candidates, feature_candidates, stand_ins_for
from dtree_fp._engine.raising import Raising, prune_and_raise, prune_without_raising
from dtree_fp._engine.reducing import OwnPrice, Prices, reducing_collapses
from dtree_fp._engine.sums import Rows, Terms
from dtree_fp._engine.threads import Workers
from dtree_fp._engine.walking import Landings, Walk
from dtree_fp._engine.weakest import Links, weakest_links

__all__ = [
    "MISSING_POLICIES",
    "OWN",
    "RISK",
    "ROWS",
    "SHARED",
    "WEIGHT",
    "BinnedGrowth",
    "Bins",
    "Divider",
    "Flat",
    "Growth",
    "Landings",
    "Links",
    "Loss",
    "OwnPrice",
    "Part",
    "Prices",
    "Raising",
    "Rows",
    "Rules",
    "Terms",
    "Walk",
    "Workers",
    "all_candidates",
    "clock",
    "column_summaries",
    "depths",
    "describe_groups",
    "expect",
    "feature_candidates",
    "flat_of",
    "grown_tree",
    "keeping_sort",
    "lies_under",
    "paths_to_root",
    "prune_and_raise",
    "prune_without_raising",
    "reducing_collapses",
    "stand_ins_for",
    "take_sharing_sort",
    "tallies",
    "tree_schema",
    "weakest_links",
]
