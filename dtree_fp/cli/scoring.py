"""How well a saved tree does on a table."""

import sys
from argparse import Namespace
from typing import Any

from dtree_fp._support.formatting import amount, counted
from dtree_fp._support.tabular import table_text
from dtree_fp.cli.flags import FILE_OPTIONS, given, source
from dtree_fp.cli.output import show
from dtree_fp.evaluation.metrics import Evaluation, evaluate
from dtree_fp.export.saving import load
from dtree_fp.records.files.readers import read


def _report(result: Evaluation) -> str:
    if not result.classes:
        return str(result)
    auc = "" if result.auc != result.auc else f", AUC {amount(result.auc)}"
    by_class: dict[str, list[Any]] = {
        "class": list(map(str, result.classes)),
        "precision": list(result.precision.values()),
        "recall": list(result.recall.values()),
    }
    probabilities = f"log-loss {amount(result.log_loss)}, Brier {amount(result.brier)}{auc}"
    return f"{result}\n\n{table_text(by_class.items())}\n\n{probabilities}"


def score_table(options: Namespace) -> None:
    """Print the saved tree's figures on the table, which is read as its training file was."""
    tree = load(options.score)
    roles = given(options, "target", "weight", "counts", *FILE_OPTIONS)
    data = read(source(options), like=tree, **roles)
    show(f"{counted(len(data), 'row')}, {_report(evaluate(tree, data))}", sys.stdout)
