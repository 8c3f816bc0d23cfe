"""The fixed text from which exported Python modules take what they need."""

from dtree_fp.tree.routing import CLASS_TIE

HEAD = '"""A decision tree. A row maps each feature to its value, or to None if missing."""\n'

VALUE = """
def _value(row, name):
    return _READERS[name](cell_in(row, name))
"""

GROUPED = '''
def _grouped(name, groups, read):
    """A reader that refuses a category which the tree has taken for a group of categories."""

    def checked(cell):
        check_not_groups(name, [cell], groups)
        return read(cell)

    return checked
'''

NUMBER = '''
def _number(row, name):
    """NaN if the value is missing, so that it fails every comparison."""
    value = _value(row, name)
    return float("nan") if value is None else value
'''

MOMENT = """
def _moment(row, name):
    value = _value(row, name)
    return value and as_datetime(value)
"""

IS = '''
def _is(row, name, category):
    """1 for the category, 0 for any other, and NaN if the value is missing."""
    value = _value(row, name)
    return float("nan") if value is None else float(value == category)
'''

GUARDED = '''
def _guarded(number, low, high, fill):
    """A number within its bounds, or `fill` if it is missing."""
    return min(max(number, low), high) if number == number else fill
'''

TOTAL = '''
def _total(total, *terms):
    """Added one at a time, as in training. The built-in sum rounds in another way."""
    for term in terms:
        total += term
    return total
'''

BRANCH = '''
def _branch(child):
    """What a split gave, with -1 for each way of saying that it has no answer."""
    return -1 if child is None or child != child else child
'''

IN_ORDER = (BRANCH, TOTAL, GUARDED, IS, NUMBER, MOMENT, VALUE)

LANDINGS = '''
def _landings(row):
    """Follow the tree once for each way through the splits that have no answer for the row."""
    landed, pending = [], [[]]
    while pending:
        ways, passed, share = pending.pop(), 0, 1.0

        def fork(*shares):
            nonlocal passed, share
            if passed == len(ways):
                first, *others = [way for way, part in enumerate(shares) if part > 0]
                pending.extend([*ways, way] for way in reversed(others))
                ways.append(first)
            way = ways[passed]
            passed, share = passed + 1, share * shares[way]
            return way

        answer = _follow(row, fork)
        landed.append((share, answer))
    return landed
'''

MIXED_CLASSES = f'''
def _mix(landed):
    mixed = [0.0] * len(CLASSES)
    for share, (_, shares) in landed:
        for index, part in shares.items():
            mixed[index] += share * part
    return mixed


def predict_proba(row):
    """The probability of each of CLASSES."""
    return _mix(_landings(row))


def predict(row):
    landed = _landings(row)
    if len(landed) == 1:
        return landed[0][1][0]
    merits = _mix(landed)
    if LOSS:
        worst = max(map(max, LOSS))
        merits = [sum(p * c / -worst for p, c in zip(merits, costs)) for costs in zip(*LOSS)]
    enough = max(merits) - {CLASS_TIE!r}
    return next(label for label, merit in zip(CLASSES, merits) if merit >= enough)
'''

MIXED_NUMBERS = """
def predict(row):
    shares, answers = zip(*_landings(row))
    if len(answers) == 1:
        return answers[0]
    if isinstance(answers[0], tuple):
        return tuple(sum(s * a for s, a in zip(shares, output)) for output in zip(*answers))
    return sum(s * a for s, a in zip(shares, answers))
"""
