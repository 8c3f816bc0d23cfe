"""Moving the rows of split nodes to their children, and their sorted entries after them.

Both keep their order, so each child's entries stay sorted. An entry's position is counted from
the start of its own node.
"""

from dtree_fp._engine.runtime.jit import helper, int64, unsigned
from dtree_fp._engine.state import CONSTANT, LEAST_WEIGHT, POSITION, SHARED, Fit, WaveNode


@helper
def _is_plain(fit: Fit, node: WaveNode) -> bool:
    """Whether a node just parts in two where it lies."""
    shares_rows = node.gaps > 0 and fit.tree.fallback[node.id] == SHARED
    return bool(
        fit.tree.branches[node.id] == 2 and node.new_start == node.start and not shares_rows
    )


@helper
def _move_in_two(fit: Fit, node: WaveNode) -> None:
    """`moved` gets each row's new position in the parent. A row's side is a coin toss."""
    source, target, branch, moved = fit.wave.rows, fit.positions, fit.wave.branch, fit.wave.moved
    rows, new_rows, start = source.row, target.row, node.start
    low, high = 0, fit.stack.nodes[node.first_pending].length
    otherwise = fit.tree.fallback[node.id]
    offsets = range(unsigned(node.offset), unsigned(node.offset + node.length))
    for p in offsets:
        side = int64(otherwise if branch[p] < 0 else branch[p])
        moved[p] = position = low + (high - low) * side
        new_rows[unsigned(start + position)] = rows[p]
        low += 1 - side
        high += side
    if len(source.weight):
        for p in offsets:
            target.weight[unsigned(start + moved[p])] = source.weight[p]
    if len(source.share):
        for p in offsets:
            target.share[unsigned(start + moved[p])] = source.share[p]


@helper
def _move_and_share(fit: Fit, node: WaveNode) -> None:
    """`moved` gets each row's position in its child, or for a shared row, its place in `copies`."""
    source, target, branch, moved = fit.wave.rows, fit.positions, fit.wave.branch, fit.wave.moved
    children, filled = fit.stack.nodes[node.first_pending :], fit.tally.order
    count, otherwise = int64(fit.tree.branches[node.id]), fit.tree.fallback[node.id]
    shares, copied = fit.tree.share[fit.tree.first_child[node.id] :], 0
    for b in range(count):
        filled[b] = 0
    for p in range(node.offset, node.offset + node.length):
        if branch[p] < 0 <= otherwise:
            branch[p] = otherwise
        own = int64(branch[p])
        moved[p] = filled[own] if own >= 0 else copied
        for b in range(max(own, 0), own + 1 if own >= 0 else count):
            position, fraction = children[b].start + filled[b], 1.0 if own >= 0 else shares[b]
            target.row[position] = source.row[p]
            if len(source.weight):
                target.weight[position] = max(fraction * source.weight[p], LEAST_WEIGHT)
            if len(source.share):
                target.share[position] = fraction * source.share[p]
            if own < 0:
                fit.wave.copies[node.new_start + copied] = filled[b]
                copied += 1
            filled[b] += 1


@helper
def move_rows(fit: Fit, node: WaveNode) -> None:
    if _is_plain(fit, node):
        _move_in_two(fit, node)
    else:
        _move_and_share(fit, node)


@helper
def _follow_in_two(fit: Fit, node: WaveNode, sorted_at: int) -> None:
    entries, moved = fit.table.entries[sorted_at, node.start :], fit.wave.moved[node.offset :]
    spare, boundary = fit.tally.spare, fit.stack.nodes[node.first_pending].length
    low = 0
    for place in range(node.length):
        position = int64(moved[unsigned(entries[place] & POSITION)])
        entries[unsigned(low)] = spare[unsigned(place - low)] = (
            entries[place] & ~POSITION | position
        )
        low += position < boundary
    right = entries[low:]
    for place in range(node.length - low):
        right[place] = spare[place] - boundary


@helper
def _follow_and_share(fit: Fit, node: WaveNode, sorted_at: int) -> None:
    entries, spare, cursor = fit.table.entries[sorted_at], fit.tally.spare, fit.tally.order
    branch, moved, count = fit.wave.branch, fit.wave.moved, fit.tree.branches[node.id]
    for place in range(node.length):
        spare[place] = entries[unsigned(node.start + place)]
    for b in range(count):
        cursor[b] = fit.stack.nodes[node.first_pending + b].start
    for place in range(node.length):
        p, rank = unsigned(node.offset + (spare[place] & POSITION)), spare[place] & ~POSITION
        if branch[p] >= 0:
            entries[unsigned(cursor[unsigned(branch[p])])] = rank | int64(moved[p])
            cursor[unsigned(branch[p])] += 1
        else:
            for b in range(count):
                position = int64(fit.wave.copies[unsigned(node.new_start + moved[p] + b)])
                entries[unsigned(cursor[b])] = rank | position
                cursor[b] += 1


@helper
def follow_rows(fit: Fit) -> None:
    """Move the entries of this piece of the features."""
    desk, seen = fit.desk[0], 0
    for feature in range(len(fit.table.features)):
        sorted_at = fit.table.features[feature].sorted_at
        seen += sorted_at >= 0
        if sorted_at < 0 or seen % desk.pieces != desk.piece:
            continue
        # From the last node back, since children may spill over the nodes after their parent.
        for index in range(fit.progress[0].wave - 1, -1, -1):
            node = fit.wave.nodes[index]
            is_last = (
                node.depth + 1 >= fit.settings[0].max_depth or node.length - (not node.gaps) < 2
            )
            if node.winner < 0 or is_last or fit.wave.flags[index, feature] & CONSTANT:
                continue
            if _is_plain(fit, node):
                _follow_in_two(fit, node, sorted_at)
            else:
                _follow_and_share(fit, node, sorted_at)
