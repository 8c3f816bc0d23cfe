"""Imports point one way, a name means one thing, and every public function shows its use."""

import ast
import inspect
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import dtree_fp as dt
import dtree_fp._engine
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


def parsed(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


MODULES = {module_name(path): path for path in sorted(PACKAGE.rglob("*.py"))}


def names_imported(path):
    """The full name of everything that a file takes from the package, inside functions too."""
    for node in parsed(path):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # lazy_loader reads the public names from the stub, and takes only relative imports.
            assert node.level == (path == STUB), "imports are absolute, except in the stub"
            module = f"dtree_fp.{node.module or ''}".rstrip(".") if node.level else node.module
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name for name in names if name.partition(".")[0] == "dtree_fp")


def modules_imported(path):
    return {name if name in MODULES else name.rpartition(".")[0] for name in names_imported(path)}


def layers_imported(path):
    layers = (f"{name}.__init__".split(".")[1] for name in names_imported(path))
    return {layer if layer in LAYERS else "__init__" for layer in layers}


def repeated(names):
    return {name for name, count in Counter(names).items() if count > 1}


def test_there_is_no_circle_of_imports():
    TopologicalSorter({name: modules_imported(path) for name, path in MODULES.items()}).prepare()


def test_the_engine_has_one_door():
    through_the_walls = {
        (module, name)
        for module, path in MODULES.items()
        if not module.startswith("dtree_fp._engine")
        for name in names_imported(path)
        if name.startswith("dtree_fp._engine.")
        and name.removeprefix("dtree_fp._engine.") not in dtree_fp._engine.__all__
    }
    assert through_the_walls == set()


def test_no_file_imports_a_private_name_of_another():
    imported = {name for path in MODULES.values() for name in names_imported(path)} - set(MODULES)
    assert {name for name in imported if re.search(r"\._[A-Za-z]\w*$", name)} == set()


def test_no_two_files_share_a_name():
    assert repeated(path.name for path in MODULES.values()) == {"__init__.py"}


def test_no_two_classes_share_a_name():
    nodes = (node for path in MODULES.values() for node in parsed(path))
    assert repeated(node.name for node in nodes if isinstance(node, ast.ClassDef)) == set()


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
    assert layers_imported(path) <= {"__init__", "recipes"}
    for node in parsed(path):
        if isinstance(node, ast.Attribute):
            assert not re.fullmatch(r"_[a-z].*", node.attr)
            if module := {"dt": dt, "dt.prune": dt.prune}.get(ast.unparse(node.value)):
                assert node.attr in module.__all__
