"""Everything that one fit holds while it runs. docs/engine.md explains the words.

Named tuples group the arrays, and `Fields` records hold the numbers that change.
"""

from typing import NamedTuple

from dtree_fp._engine.runtime.primitives import Fields, Int32
from dtree_fp._support import Array

# The phases of one wave, in order.
(
    OPEN,  # take the next nodes off the stack
    SUMMARISE,  # add up each node's rows
    STEER,  # in Python: close nodes or rule out features, for the options that need it
    PREPARE,  # start the contest
    SCREEN,  # score the edges of blocks, to narrow the search of sorted features
    SEARCH,  # score the two-way splits
    BRANCH_OUT,  # score the multiway splits
    RETRY,  # in Python: search again with room for more contenders
    NOMINATE,  # pick each feature's best candidate
    SELECT,  # in Python: let a selection judge those
    PICK,  # pick each node's winner
    RESERVE,  # in Python: make room in the tree
    RECORD,  # write the winners into the tree
    WEIGH,  # in Python: give the branches' weights, where the rows lie elsewhere
    ROUTE,  # find each row's branch
    MIMIC,  # find each feature's best surrogate
    ADOPT,  # write the best surrogates into the tree, and route by them
    DIVIDE,  # lay the children out
    WIDEN,  # in Python: make room for copies of shared rows
    MOVE,  # move the rows to their children
    FOLLOW,  # move the sorted entries after them
    FINISHED,
    DESCRIBE,  # out of turn: write every contender as a test, for Python to read
) = range(23)
SEARCHES = 1 << SCREEN | 1 << SEARCH | 1 << BRANCH_OUT | 1 << MIMIC
BY_NODES = 1 << SUMMARISE | 1 << ROUTE | 1 << ADOPT | 1 << MOVE

COUNT, WEIGHTED, TERMS = range(3)  # a row adds 1 to its class; its weight; or to every sum
LEARN, FRACTIONAL, SURROGATE = range(3)
SUBSETS, MULTIWAY, ONE_VS_REST, BY_MEAN = range(4)
BY_NODE, BY_JOB, KEEP_ALL = range(3)  # whose best candidates stay in contention
# What is known of a feature in a node. Children inherit the first two.
CONSTANT, USED, SKIPPED, GAPPED = 1, 2, 4, 8

OWN, SHARED = -1, -2  # with no branch, a row gets the node's own answer, or takes every branch
POSITION = 0xFFFFFFFF  # the low half of an entry; the high half is its rank
MISSING_RANK = 0x7FFFFFFF
ROW_SLACK = 1e-9  # fractions of rows do not add up exactly
LEAST_WEIGHT = 5e-324  # a share of a row never weighs nothing
MAX_SURROGATES = 5


class Settings(Fields):
    """The options and what follows from them, fixed for the fit."""

    min_split: float
    min_leaf: float
    max_depth: int
    min_score: float
    missing: int
    categories: int
    keep: int
    addition: int  # COUNT, WEIGHTED or TERMS
    width: int  # of a node's sums
    weights: int  # how many of those are weights
    has_classes: bool
    centred: bool
    compact: bool  # a node's classes are numbered anew, leaving out the absent ones
    limits_rows: bool  # min_leaf can rule out a branch that has a row
    by_impurity: bool  # the score is a drop in impurity, which the kernel works out
    concave: bool
    least_impurity: float  # of any row alone; NaN if there are no bounds
    prefixes_suffice: bool
    pairs_tie: bool  # all splits of two rows score the same, and the first feature wins
    samples_features: bool  # so each node must know just which of them vary
    scale: float  # of the score; NaN where each node has its own
    tolerance: float
    most_levels: int  # of any categorical feature
    wave_rows: int
    remote: bool  # the rows lie elsewhere, and Python supplies each node's counts
    skipped_phases: int  # these two have a bit for each phase
    python_phases: int
    team_work: float  # the cells from which a phase is left to Python's threads


class Progress(Fields):
    phase: int
    pending: int  # nodes on the stack
    wave: int  # nodes in the wave
    wave_rows: int
    open_rows: int  # that the search of the wave will read
    nodes: int  # these three count what the tree holds
    tests: int
    levels: int
    winners: int  # these three count what the wave is about to add to it
    new_nodes: int
    new_levels: int
    positions: int  # that the children need
    cramped: bool  # a contender found no room
    sorted_features: int  # these three are of the table
    bins: int
    kept_from: int  # the rows from which a node's counts are kept


class Feature(Fields):
    ranks: int  # how many a known value can have
    sorted_at: int  # its row of `entries`, or -1 if it is counted
    first_bin: int  # a counted feature's bins are its ranks and then its gaps; 1 starts a band
    categorical: bool
    has_gaps: bool


class RankedTable(NamedTuple):
    features: Array
    bins: Array  # [row, feature]; 0 for a sorted feature, unless all are sorted
    examples: Array  # [feature, rank]: a row that has it
    entries: Array  # [sorted feature, position]: each node's stretch is in order of rank


class RowTerms(NamedTuple):
    labels: Array  # [row]; empty under TERMS
    table: Array  # [entry, row]; empty otherwise


class Positions(NamedTuple):
    """The pending nodes' rows, node after node. The floats are empty where all would be 1."""

    row: Array
    weight: Array
    share: Array


class Pending(Fields):
    id: int
    start: int  # its first position
    length: int
    depth: int


class Stack(NamedTuple):
    """The nodes still to be grown, in order of position."""

    nodes: Array
    flags: Array  # [node, feature]


class WaveNode(Fields):
    id: int
    start: int
    length: int
    depth: int
    offset: int  # of its rows in the wave's arrays
    is_open: bool
    width: int  # how many of its sums are in use
    weight: float
    scale: float  # of the numbers whose rounding errors end up in its scores
    winner: int  # a contender, or -1
    test: int
    first_pending: int  # its children's place on the stack
    gaps: int  # rows for which its tests have no answer
    new_start: int  # its children's first position


class Wave(NamedTuple):
    """The nodes that are being grown together."""

    nodes: Array
    flags: Array  # [node, feature]
    totals: Array  # [node, entry], exact; the entry after a node's sums counts its rows
    counts: Array  # [node, code, entry], if the fit is remote
    kept: Array  # the counts of large nodes, in or out of the wave
    rows: Positions  # the rest are by offset
    slots: Array  # the sum that a row's weight goes to
    addends: Array  # [row, entry]: its weight and share, or under TERMS all that it adds
    branch: Array
    moved: Array
    copies: Array  # by position: where the copies of shared rows went


class Arena(Fields):
    """A node, or one feature of a node, in which candidates compete."""

    floor: float  # a score below this is out of contention
    best: float
    winner: int
    cuts: int


class Window(Fields):
    """The entries among which a sorted feature could still have a winning cut."""

    bound: float
    low: int
    high: int


class Contender(Fields):
    node: int
    feature: int
    key: int
    score: float


class Contest(NamedTuple):
    arenas: Array
    windows: Array  # [node, feature, side of the missing rows]
    contenders: Array  # an equal part for each thread
    counts: Array  # [thread, 0]: how much of its part is filled; the rest keeps threads apart
    tables: Array  # [contender, branch, entry], if each job's best is kept
    priority: Array  # [node, feature], for ties; empty for the first column


class Test(Fields):
    """A node's split, or one of its surrogates."""

    node: Int32
    feature: Int32
    rank: Int32  # a cut sends ranks up to this one to branch 0
    low_row: Int32  # a row with the value on each side of the cut; -1 for a missing one
    high_row: Int32
    first_level: Int32
    levels: Int32  # 0 for a cut
    branches: Int32  # 0 for a surrogate
    missing: Int32  # the branch that the search gave to missing rows, or -1
    flipped: Int32


class GrowingTree(NamedTuple):
    branches: Array  # these are by node
    first_child: Array
    fallback: Array
    share: Array
    score: Array
    rows: Array
    sums: Array  # [node, entry]
    means: Array  # [node, entry], for a centred statistic
    tests: Array
    levels: Array  # [level, (code, branch)], for all the tests


class Segment(Fields):
    """A run of one job's candidates in a batch."""

    node: int
    feature: int
    first: int
    count: int
    parent: int  # the column that holds the sums which they divide; until then, its node


class Desk(Fields):
    """What one thread is doing."""

    thread: int
    sorted_from: int  # the first of its cells that are for groups of sorted entries
    judge: int  # the id of the Python object that scores its batches
    phase: int
    piece: int  # of so many pieces of the phase
    pieces: int
    addition: int  # these four are the form of its tallies
    width: int
    weights: int
    stride: int
    has_gaps: bool  # of its present tally
    counted_to: int  # the features before this one have their counts in the cells
    room: int  # these four are of its batch
    columns: int  # its candidates, and then the sums that they divide
    candidates: int
    segments: int


class Tally(NamedTuple):
    """The values of one feature in one node, in order, as groups of rows with their sums."""

    cells: Array  # all zero between jobs; the sums of the missing rows come first
    at: Array  # [group]: where its sums begin among the cells
    marks: Array  # [group]: its rank, or if it is made from entries, the place of its first
    counted: Array  # the features that are being counted together
    present: Array  # a bit for each rank
    left: Array  # [entry]: the sums before the next cut
    total: Array  # [entry]: the sums that the candidates divide
    scratch: Array  # [2, entry]
    order: Array  # these are by group or level
    means: Array
    sides: Array
    spare: Array  # room for one node's entries


class Batch(NamedTuple):
    """Candidates that wait to be scored. The arrays are flat."""

    sums: Array  # [entry, branch, candidate], for `room` candidates
    sizes: Array  # [branch, candidate], likewise
    means: Array  # [entry, branch, candidate], for just the `columns` that Python is given
    impurities: Array  # [branch, candidate], likewise, as Python returns them
    scores: Array
    keys: Array
    segments: Array


class Fit(NamedTuple):
    settings: Array
    progress: Array
    table: RankedTable
    terms: RowTerms
    positions: Positions
    stack: Stack
    wave: Wave
    contest: Contest
    tree: GrowingTree
    desk: Array  # each thread has its own of these three
    tally: Tally
    batch: Batch
