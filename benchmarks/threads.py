"""The larger real tables on two threads, against YDF."""

from functools import partial

from benchmarks import peers
from benchmarks.timing import pair, speed_table
from benchmarks.user_code import fit, load_kernels


def measure(X, y):
    return {"Fully grown": pair(partial(fit, X, y), partial(peers.ydf_cart, X, y), budget=1.5)}


def main(setup):
    names = setup.names(lambda rows, features: rows * features > 150_000)
    tables = {name: setup.table(name) for name in names}
    load_kernels()
    speed_table("YDF", {name: measure(t.X, t.y) for name, t in tables.items()})
