"""The private engine, where all mutation lives. This module is the only way in."""

from dtree_fp._engine.arrays.ancestry import depths, lies_under, paths_to_root
from dtree_fp._engine.arrays.flat import RISK, ROWS, WEIGHT, Flat
from dtree_fp._engine.arrays.flattening import collapsed, flat_of, with_answers, with_cuts
from dtree_fp._engine.arrays.path_totals import summed_downwards
from dtree_fp._engine.arrays.raising import Raising, prune_and_raise, prune_without_raising
from dtree_fp._engine.arrays.reducing import OwnPrice, Prices, reducing_collapses
from dtree_fp._engine.arrays.row_partition import Divider, Part
from dtree_fp._engine.arrays.sizing import leaves_within
from dtree_fp._engine.arrays.views import grown_tree
from dtree_fp._engine.arrays.walk_choice import walk_of
from dtree_fp._engine.arrays.walk_kernels import Landings
from dtree_fp._engine.arrays.weakest import Links, weakest_links
from dtree_fp._engine.distributed import column_summaries, partitions
from dtree_fp._engine.distributed.bins import Bins
from dtree_fp._engine.distributed.remote_growth import RemoteGrowth
from dtree_fp._engine.growth.fits import all_candidates, feature_candidates, grow_flat, root_split
from dtree_fp._engine.growth.groups import describe_groups
from dtree_fp._engine.growth.growth_rules import MISSING_POLICIES, Ancestry, GrowthRules
from dtree_fp._engine.growth.node_predictions import Loss, tree_schema
from dtree_fp._engine.growth.steering import best_first
from dtree_fp._engine.growth.terms import Terms, with_weight
from dtree_fp._engine.runtime.jit import timed
from dtree_fp._engine.state import OWN, SHARED

__all__ = [
    "MISSING_POLICIES",
    "OWN",
    "RISK",
    "ROWS",
    "SHARED",
    "WEIGHT",
    "Ancestry",
    "Bins",
    "Divider",
    "Flat",
    "GrowthRules",
    "Landings",
    "Links",
    "Loss",
    "OwnPrice",
    "Part",
    "Prices",
    "Raising",
    "RemoteGrowth",
    "Terms",
    "all_candidates",
    "best_first",
    "collapsed",
    "column_summaries",
    "depths",
    "describe_groups",
    "feature_candidates",
    "flat_of",
    "grow_flat",
    "grown_tree",
    "leaves_within",
    "lies_under",
    "partitions",
    "paths_to_root",
    "prune_and_raise",
    "prune_without_raising",
    "reducing_collapses",
    "root_split",
    "summed_downwards",
    "timed",
    "tree_schema",
    "walk_of",
    "weakest_links",
    "with_answers",
    "with_cuts",
    "with_weight",
]
