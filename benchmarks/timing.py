"""Timing rivals side by side, and printing the results."""

import gc
from statistics import geometric_mean
from time import perf_counter


def seconds_of(run):
    began = perf_counter()
    result = run()
    seconds = perf_counter() - began
    del result  # freeing it is not timed
    return seconds


def side_by_side(rivals, budget=0.5, most=15):
    """Each rival's best time. They take turns, each until it has used its budget of seconds."""
    times = {name: [] for name in rivals}
    gc.collect()
    for _ in range(most):
        for name, run in rivals.items():
            if sum(times[name]) < budget:
                times[name].append(seconds_of(run))
    return {name: min(own) for name, own in times.items()}


def best_time(run, **limits):
    """Of at least two runs, since the first may have to load a kernel."""
    return min(seconds_of(run), side_by_side({"alone": run}, **limits)["alone"])


def duration(seconds):
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    amount = seconds / unit
    return f"{amount:.0f} {name}" if amount >= 100 else f"{amount:.3g} {name}"


def versus(times, name):
    """A rival's time, and how many times ours it is."""
    if name not in times:
        return ""
    return f"{duration(times[name])} ({times[name] / times['ours']:.1f}x)"


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def speed_table(peer, results):
    """Print `results[table][work]`, each our seconds and the peer's, and sum up each work."""
    works = list(max(results.values(), key=len))
    header(f"Table: ours / {peer}", *works)

    def cell(ours, theirs):
        return f"{duration(ours)} / {duration(theirs)} ({theirs / ours:.1f}x)"

    for table, own in results.items():
        row(table, *(cell(*own[work]) if work in own else "" for work in works))
    speeds = [[own[w][1] / own[w][0] for own in results.values() if w in own] for w in works]
    for name, summary in ("Geometric mean", geometric_mean), ("Worst", min):
        row(f"**{name}**", *(f"**{summary(column):.1f}x**" for column in speeds))


def pair(ours, theirs, **limits):
    """Our best time and a peer's."""
    return tuple(side_by_side({"ours": ours, "theirs": theirs}, **limits).values())
