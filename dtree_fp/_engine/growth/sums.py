"""Each node's sums, and what each of its rows adds to them.

For the search, a row's terms are rounded to 2**-51 of their node's total. Every partial sum is then
exact: `total - left` is the right side to the last bit, an absent class is exactly 0, and no order
of addition, batch size or thread count can change a score.
"""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.search.inheritance import count_afresh, is_kept, sum_kept
from dtree_fp._engine.state import CONSTANT, COUNT, ROW_SLACK, TERMS, Fit, WaveNode


@helper
def _rounder(magnitude: float) -> float:
    """Adding and subtracting this rounds a term of a sum whose terms' sizes total `magnitude`."""
    return math.ldexp(3.0, math.frexp(magnitude)[1]) if magnitude else 0.0


@helper
def _rounded_weight(weight: float, shift: float) -> float:
    # Never to 0, or a branch could be empty.
    return max(weight + shift - shift, shift * (2.0**-51 / 3))


@helper
def _offsets(node: WaveNode) -> range:
    return range(unsigned(node.offset), unsigned(node.offset + node.length))


@helper
def _gather_rows(fit: Fit, node: WaveNode) -> float:
    """Copy a node's rows into the wave, and count them."""
    source, target = fit.positions, fit.wave.rows
    rows_from, rows_to = source.row[node.start :], target.row[node.offset :]
    for i in range(node.length):
        rows_to[i] = rows_from[i]
    for i in range(node.length if len(source.weight) else 0):
        target.weight[unsigned(node.offset + i)] = source.weight[unsigned(node.start + i)]
    if not len(source.share):
        return float(node.length)
    rows = 0.0
    for i in range(node.length):
        target.share[unsigned(node.offset + i)] = share = source.share[unsigned(node.start + i)]
        rows += share
    return rows


@helper
def _needs_slots(fit: Fit, node: WaveNode) -> bool:
    """Whether the search will read the node's rows, and not just its kept counts."""
    counts_suffice = fit.settings[0].addition == COUNT and not fit.progress[0].sorted_features
    return not (counts_suffice and is_kept(fit, node.length, node.depth))


@helper
def _sum_classes(fit: Fit, node: WaveNode) -> bool:
    """Add up each class, and say whether there are several."""
    rows, weights, slots = fit.wave.rows.row, fit.wave.rows.weight, fit.wave.slots
    labels, sums = fit.terms.labels, fit.tree.sums[node.id]
    for k in range(len(sums)):
        sums[k] = 0.0
    if node.id == 0 and is_kept(fit, node.length, node.depth):
        count_afresh(fit, node.start, node.length)
    if not _needs_slots(fit, node):
        sum_kept(fit, node)
    elif len(sums) == 2 and not len(weights):  # the common case, in a register
        second = 0
        for p in _offsets(node):
            slots[p] = label = labels[rows[p]]
            second += label == 1
        sums[0], sums[1] = node.length - second, second
    else:
        for p in _offsets(node):
            slots[p] = label = labels[rows[p]]
            sums[label] += weights[p] if len(weights) else 1.0
    present = 0
    for k in range(len(sums)):
        present += sums[k] > 0
    return present > 1


@helper
def _class_addends(fit: Fit, index: int) -> None:
    settings, node, wave = fit.settings[0], fit.wave.nodes[index], fit.wave
    sums, totals = fit.tree.sums[node.id], wave.totals[index]
    places, shifts, slots, addends = fit.tally.order, fit.tally.left, wave.slots, wave.addends
    node.width = 0
    for k in range(len(totals)):
        totals[k] = 0.0
    for k in range(len(sums)):
        places[k] = node.width
        if sums[k] > 0 or not settings.compact:
            totals[node.width] = sums[k]
            node.width += 1
    if node.width < len(sums) and _needs_slots(fit, node):
        for p in _offsets(node):
            slots[p] = places[slots[p]]
    if settings.addition == COUNT:
        return
    for k in range(node.width):
        shifts[k], totals[k] = _rounder(totals[k]), 0.0
    weights, shares = wave.rows.weight, wave.rows.share
    for p in _offsets(node):
        weight = _rounded_weight(weights[p] if len(weights) else 1.0, shifts[slots[p]])
        addends[p, 0], addends[p, 1] = weight, shares[p] if len(shares) else 1.0
        totals[slots[p]] += weight


@helper
def _sum_terms(fit: Fit, index: int) -> bool:
    """Add up each term, and say whether the rows differ. `totals` gets the terms' magnitudes."""
    settings, node, wave = fit.settings[0], fit.wave.nodes[index], fit.wave
    rows, weights, addends, table = wave.rows.row, wave.rows.weight, wave.addends, fit.terms.table
    sums, magnitudes = fit.tree.sums[node.id], wave.totals[index]
    mixed, widest = False, 0.0
    for k in range(len(table)):
        anchor = table[k, rows[node.offset]]
        # Measuring from one row's value gives equal values their exact mean.
        origin = anchor if settings.centred and k else 0.0
        total = magnitude = reach = 0.0
        for p in _offsets(node):
            addends[p, k] = value = table[k, rows[p]]
            reach = max(reach, abs(value - anchor))
            part = (value - origin) * (weights[p] if len(weights) else 1.0)
            total += part
            magnitude += abs(part)
        mixed |= reach > 0 and (k < settings.weights or not settings.has_classes)
        widest = max(widest, reach)
        sums[k], magnitudes[k] = total, magnitude
        if settings.centred and k:
            fit.tree.means[node.id, k - 1] = mean = origin + total / sums[0]
            sums[k] = mean * sums[0]
    if settings.centred:
        sums[len(table)] = _centre_terms(fit, index, widest) if mixed else 0.0
    return mixed


@helper
def _centre_terms(fit: Fit, index: int, widest: float) -> float:
    """Turn the rows' terms into deviations from their means, and return their sum of squares."""
    node, wave, terms = fit.wave.nodes[index], fit.wave, len(fit.terms.table)
    weights, addends, magnitudes = wave.rows.weight, wave.addends, wave.totals[index]
    # Squares of tiny deviations would underflow. Stretched, they still score about 0.
    stretch = 1.0
    if widest < 2.0**-400:
        stretch = math.ldexp(1.0, -400 - math.frexp(widest)[1])
    error = magnitudes[terms] = 0.0
    for k in range(1, terms):
        drift = magnitude = squares = 0.0
        mean = fit.tree.means[node.id, k - 1]
        for p in _offsets(node):
            addends[p, k] = value = (addends[p, k] - mean) * stretch
            addends[p, terms] = value * value + (addends[p, terms] if k > 1 else 0.0)
            part = value * (weights[p] if len(weights) else 1.0)
            drift += part
            magnitude += abs(part)
            squares += part * value
        magnitudes[k] = magnitude
        magnitudes[terms] += squares
        error += max(squares - drift * (drift / fit.tree.sums[node.id, 0]), 0.0) / stretch / stretch
    return error


@helper
def _term_addends(fit: Fit, index: int) -> None:
    settings, node, wave = fit.settings[0], fit.wave.nodes[index], fit.wave
    weights, shares, addends, totals = (
        wave.rows.weight,
        wave.rows.share,
        wave.addends,
        wave.totals[index],
    )
    node.width = settings.width
    for k in range(settings.width):
        shift, total = _rounder(totals[k]), 0.0
        for p in _offsets(node):
            part = addends[p, k] * (weights[p] if len(weights) else 1.0)
            is_weight = k < settings.weights and part != 0
            addends[p, k] = _rounded_weight(part, shift) if is_weight else part + shift - shift
            total += addends[p, k]
        totals[k] = total
    for p in _offsets(node):
        addends[p, settings.width] = shares[p] if len(shares) else 1.0


@helper
def _flag_constant_features(fit: Fit, index: int) -> None:
    node, table = fit.wave.nodes[index], fit.table
    for feature in range(len(table.features)):
        sorted_at, varies = table.features[feature].sorted_at, False
        if fit.wave.flags[index, feature] & CONSTANT:
            continue
        if sorted_at >= 0:
            entries = table.entries[sorted_at]
            varies = entries[node.start] >> 32 != entries[node.start + node.length - 1] >> 32
        else:
            rows, p = fit.wave.rows.row, node.offset + 1
            while not varies and p < node.offset + node.length:
                varies = table.bins[rows[p], feature] != table.bins[rows[p - 1], feature]
                p += 1
        if not varies:
            fit.wave.flags[index, feature] |= CONSTANT


@helper
def may_split(fit: Fit, index: int) -> bool:
    settings, node = fit.settings[0], fit.wave.nodes[index]
    enough = fit.tree.rows[node.id] >= settings.min_split - ROW_SLACK
    return bool(enough and node.depth < settings.max_depth)


@helper
def summarise(fit: Fit, index: int) -> None:
    """Put a node's sums in the tree, and if it is to be searched, ready its rows for that."""
    node, has_terms = fit.wave.nodes[index], fit.settings[0].addition == TERMS
    fit.tree.rows[node.id] = _gather_rows(fit, node)
    mixed = _sum_terms(fit, index) if has_terms else _sum_classes(fit, node)
    node.is_open = mixed and may_split(fit, index)
    if not node.is_open:
        return
    if fit.settings[0].samples_features:
        _flag_constant_features(fit, index)
    if has_terms:
        _term_addends(fit, index)
    else:
        _class_addends(fit, index)
