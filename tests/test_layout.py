"""Imports point one way, and every public function shows how it is used."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import dtree_fp as dt
import dtree_fp.dask
import dtree_fp.sklearn

PACKAGE = Path(dt.__file__).parent
STUB = PACKAGE / "__init__.pyi"
LAYERS = [
    "_support",
    "records",
    "tree",
    "display",
    "export",
    "scores",
    "_engine",
    "prediction",
    "builders",
    "evaluation",
    "prune",
    "recipes",
    "__init__",
    "criteria",
    "sklearn",
    "dask",
    "cli",
    "__main__",
]
# The package's namespace imports nothing until it is asked, so these close no circle.
EXCEPTIONS = {("tree", "__init__"), ("__init__", "criteria"), ("recipes", "__init__")}


def layers_imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # lazy_loader reads the public names from the stub, and takes only relative imports.
            assert node.level == (path == STUB), "imports are absolute, except in the stub"
            module = f"dtree_fp.{node.module or ''}".rstrip(".") if node.level else node.module
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for package, layer, *_ in (f"{name}.__init__".split(".") for name in names):
            if package == "dtree_fp":
                yield layer if layer in LAYERS else "__init__"


@pytest.mark.parametrize(
    "path", [STUB, *sorted(PACKAGE.rglob("*.py"))], ids=lambda p: str(p.relative_to(PACKAGE))
)
def test_imports_point_one_way(path):
    own = Path(path.relative_to(PACKAGE).parts[0]).stem
    allowed = {"__init__", "criteria"} if own == "criteria" else LAYERS[: LAYERS.index(own) + 1]
    assert {layer for layer in layers_imported(path) if (own, layer) not in EXCEPTIONS} <= set(
        allowed
    )


@pytest.mark.parametrize(
    "module", [dt, dt.prune, dt.criteria, dtree_fp.dask, dtree_fp.sklearn], ids=lambda m: m.__name__
)
def test_every_public_function_has_an_example_and_is_in_the_reference(module):
    reference = (PACKAGE.parent / "docs" / "reference.md").read_text(encoding="utf-8")
    prefix = re.escape(module.__name__.removeprefix("dtree_fp"))
    listed = re.findall(rf"`(?:dt|dtree_fp){prefix}\.(\w+)[`(]", reference)
    assert set(listed) == set(module.__all__)
    for name in module.__all__:
        if inspect.isfunction(value := getattr(module, name)):
            assert ">>>" in (value.__doc__ or ""), name


@pytest.mark.parametrize("path", sorted((PACKAGE / "recipes").glob("*.py")), ids=lambda p: p.name)
def test_recipes_use_only_public_names(path):
    assert set(layers_imported(path)) <= {"__init__", "recipes"}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute):
            assert not re.fullmatch(r"_[a-z].*", node.attr)
            if module := {"dt": dt, "dt.prune": dt.prune}.get(ast.unparse(node.value)):
                assert node.attr in module.__all__
