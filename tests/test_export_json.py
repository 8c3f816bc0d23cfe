"""The saved form is exact, and a damaged one is refused."""

import json
import math
import os
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import attrs
import numpy as np
import pytest
from hypothesis import given

import dtree_fp as dt
from dtree_fp.cli.messages import reason
from dtree_fp.records.schema import Notation
from tests.export_support import chain, melons, stump, with_peak_memory
from tests.strategies import trees

FIXTURES = Path(__file__).parent / "fixtures"
VERSION_1, VERSION_2 = FIXTURES / "version-1.json", FIXTURES / "version-2.json"


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


@given(trees())
def test_round_trip_is_exact_and_strict(tree):
    text = dt.to_json(tree)
    strictly(text)
    assert dt.from_json(text) == tree
    assert dt.to_json(dt.from_json(text.encode())) == text


@pytest.mark.parametrize(
    "value",
    [
        *(1, 1.0, True, "1", None, 2**80, -0.0, 5e-324, -math.inf, "\ud800\\\0", (1.5, math.inf)),
        *(date(2024, 2, 29), datetime(2024, 2, 29), datetime(2024, 2, 29, 1, 2, 3, 4, UTC)),
        *(time(9, 30), timedelta(-1, 2, 3), Decimal("1.10"), b"\xff", UUID(int=7)),
    ],
    ids=ascii,
)
def test_labels_keep_their_type(value):
    assert repr(dt.from_json(dt.to_json(dt.Leaf(value)).encode()).value) == repr(value)


def test_statistics_keep_every_bit():
    leaf = dt.Leaf(1.0, stats=dt.Stats(0.1, 5e-324, math.inf, [math.nan, -math.nan, -0.0]))
    assert repr(dt.from_json(dt.to_json(leaf)).stats) == repr(leaf.stats)


def test_a_deep_tree_is_flat():
    assert dt.from_json(dt.to_json(chain(1499))) == chain(1499)


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=["version 1", "version 2"])
def test_a_file_of_each_version_loads(path):
    tree = dt.load(path)
    assert dt.classes(tree) == ("no", "yes")
    assert tree.stats == dt.Stats(10, 10, 4, [6, 4])
    assert tree.schema.loss == ((0, 1), (1, 0))
    row = {"age": 40, "job": "cook", "joined": date(2020, 1, 1), "score": None}
    changes = [{}, {"age": 30.5}, {"age": None}, {"job": "pilot"}, {"job": None}, {"score": 1}]
    changes += [{"age": 9, "job": None}, {"age": 9, "job": None, "joined": None}]
    shares = dt.predict_proba(tree, [{**row, **change} for change in changes])[:, 1]
    assert shares == pytest.approx([1, 0, 0.6, 0.5, 0, 0.5, 1, 0])


def test_version_2_keeps_class_weights_and_notation():
    tree = dt.load(VERSION_2)
    assert tree.schema.class_weight == (1, 2.5)
    assert tree.schema.notation == Notation(",", ("-", "k.A."), "%d.%m.%Y")
    assert tree.schema.missing == "fractional"
    assert dt.to_json(tree) == VERSION_2.read_text(encoding="utf-8")
    older = dt.load(VERSION_1).schema
    assert older == attrs.evolve(tree.schema, class_weight=None, notation=Notation())


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        (5.099999904632568, 5.1),
        (-0.30000001192092896, -0.3),
        (123456.796875, 123456.8),
        (0.30000001192092896, 0.30000001192092896),  # 0.3 is below it already
        (5.099999904632569, 5.099999904632569),  # no float32
        (262144.375, 262144.375),  # short enough to have been written so
        (99999997952.0, 99999997952.0),
        (1e300, 1e300),
    ],
)
def test_version_1_thresholds_on_float32_values_become_their_decimals(saved, read):
    def tree(at):
        stand_in = dt.Surrogate(dt.Threshold("z", at))
        return stump(dt.Threshold("x", at), dt.Surrogates([stand_in], 0))

    text = dt.to_json(tree(saved))
    assert dt.from_json(text) == tree(saved)
    assert dt.from_json(text.replace('"version": 2', '"version": 1')) == tree(read)


def test_a_float32_tree_saved_by_release_0_1_keeps_its_answers_and_class_order():
    tree = dt.load(FIXTURES / "version-1-float32.json")
    x = np.array([0.6, 0.7, 2.2, 2.3, 5.0, 5.1, 7.7, 7.9], np.float32)
    assert dt.predict(tree, {"x": x}).tolist() == [3, 3, 1, 1, 2, 2, 0, 0]
    assert dt.classes(tree) == (3, 1, 2, 0)
    assert {part.split.at for part in dt.subtrees(tree) if part.children} == {0.7, 2.3, 5.1}


def as_version_1(tree):
    whole = json.loads(dt.to_json(tree)) | {"version": 1}
    kept = "features", "target", "extra", "sums", "loss"
    return json.dumps(whole | {"schemas": [{k: s[k] for k in kept} for s in whole["schemas"]]})


def test_version_1_labels_written_by_hand_keep_their_order_and_its_ties():
    """The expected answers are those of release 0.1.0."""
    halves, table = dt.Shares((0.5, 0.5)), {"x": [None, 1, 4]}
    tree = dt.from_json(as_version_1(stump(dt.Threshold("x", 2), halves, labels=[7, 2])))
    assert (dt.classes(tree), dt.predict(tree, table).tolist()) == ((7, 2), [7, 7, 2])

    target = dt.Column("y", "category", (5, 3))
    schema = dt.Schema((dt.Column("x"),), target, loss=((0.0, 0.1), (0.1, 0.0)))
    grown = {"value": 5, "stats": dt.Stats(4, 4, 0.1, [3, 1]), "schema": schema}
    edited = dt.Node(dt.Threshold("x", 2), (dt.Leaf(**grown), dt.Leaf(0)), missing=halves, **grown)
    tree = dt.from_json(as_version_1(edited))
    assert (dt.classes(tree), dt.predict(tree, table).tolist()) == ((5, 3, 0), [0, 5, 0])
    assert dt.predict_proba(tree, table)[0].tolist() == [0.375, 0.125, 0.5]
    assert dt.from_json(dt.to_json(tree)) == tree


def test_errors_that_the_command_can_meet_are_in_its_words(tmp_path):
    (path := tmp_path / "other.json").write_text("{}")
    with pytest.raises(ValueError, match=r"other\.json: .*from_dict") as unknown:
        dt.load(path)
    assert reason(unknown.value).endswith("Give a file that --output wrote.")
    with pytest.raises(ValueError, match="max_depth") as deep:
        dt.to_sql(chain(200, dt.Shares((0.5, 0.5))))
    assert reason(deep.value).endswith(
        "--max-depth or with --algorithm cart, or use --format python."
    )


def test_equal_schemas_are_written_once():
    one, two = dt.id3(melons()), dt.from_json(dt.to_json(dt.id3(melons())))
    mixed = dt.replace_at(one, (0,), two.children[0])
    assert dt.to_json(mixed) == dt.to_json(one)


def test_loading_many_labels_takes_little_memory():
    count = 30_000
    text = dt.to_json(stump(dt.Multiway("x", range(count)), labels=map(str, range(count))))
    tree, peak = with_peak_memory(dt.from_json, text)
    assert len(dt.classes(tree)) == count
    assert peak < 100e6


def test_what_cannot_be_read_back_is_not_written():
    with pytest.raises(TypeError, match=r"frozenset\) cannot be exported"):
        dt.to_json(dt.Leaf(frozenset()))
    with pytest.raises(ValueError, match="same number of outputs"):
        dt.to_json(stump(dt.Threshold("x", 0), labels=[1.0, (1.0, 2.0)]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "version 3.*Upgrade"),
        ('"version": 2', '"version": 0', "no version 0"),
        ('"version": 2', '"version": true', "'version' must be of type int"),
        ('"version": 2', '"version": 2, "version": 2', "repeats a key"),
        ("[1.0, 2.5]", "[1.0]", "Class weights"),
        ("[1.0, 2.5]", "[1.0, -2.5]", "Class weights"),
        ('"fractional"', '"guess"', "no policy"),
        ('"decimal": ","', '"decimal": ";"', "a point, a comma or null"),
        ('["-", "k.A."]', '"-"', "list of text"),
        ('"dtree_fp.tree"', '"other"', "no saved tree"),
        ("[1, 4]", "[0, 4]", "node 0: child 0 must be a later node"),
        ("[1, 4]", "[4, 4]", "no other parent"),
        ("[1, 4]", "[1, 99]", "child 99"),
        ("[1, 4]", "[1]", "2 branches but 1 children"),
        ("}\n]}", '}, {"value": "no"}]}', "child of no node"),
        ("30.5", "NaN", "not finite"),
        ("30.5", "1e999", "not finite"),
        ("30.5", "1" + "0" * 400, "too large"),
        ("30.5", "true", "number or a date"),
        ("30.5", '{"float": "nan"}', "number or a date"),
        ("30.5", '{"date": "2020-01-01"}', "both as a number and as a date"),
        ("30.5", '{"pickle": "gA=="}', "no value that this format knows"),
        ("30.5", "[" * 100_000, "nested too deeply"),
        ("[0.4, 0.6]", "[0.4, 0.7]", "add up to 1"),
        ('"missing": 1', '"missing": 2', "does not fit"),
        ('"missing": 1', '"missing": true', "does not fit"),
        ('"schema": 0', '"schema": -1', "no such schema"),
        ("4.0, 6.0, 4.0]", "4.0, 6.0]", "one number for each class"),
        ("4.0, 6.0, 4.0]", "4.0, -6.0, 4.0]", "at least 0"),
        ("[[0.0, 1.0], [1.0, 0.0]]", "[[0.0, 0.0], [0.0, 0.0]]", "loss matrix"),
        ("[[0.0, 1.0], [1.0, 0.0]]", "[[0.0, 1.0]]", "loss matrix"),
        ('["no", "yes"]', '["no", "no"]', "level twice"),
        ('"name": "score"', '"name": "age"', "feature twice"),
        ('"value": "yes"', '"value": {"decimal": "sNaN"}', "damaged"),
        ('"value": "yes"', '"value": {"float": "nan"}', "NaN"),
        ('["cook", "clerk"', '[{"float": "nan"}, "clerk"', "NaN"),
    ],
    ids=lambda text: text[:30],
)
def test_damage_is_named(old, new, message):
    text = VERSION_2.read_text(encoding="utf-8")
    assert old in text
    with pytest.raises(ValueError, match=message):
        dt.from_json(text.replace(old, new, 1))


@pytest.mark.parametrize("text", ["", "[]", "null", b"\x80\x04\x95", '{"format": "dtree_fp.tr'])
def test_other_files_are_refused(text):
    with pytest.raises(ValueError, match="saved tree"):
        dt.from_json(text)


ODD = [None, True, -1, 0, 1, 2, 0.5, 1e308, "", "age", "job", "date", "whole", "no", [], [[]], {}]
ODD += [[1.0], [None], {"float": "inf"}, {"float": "nan"}, {"date": "2020-01-01"}, 10**400]


def damaged(chance):
    whole = strictly(chance.choice([VERSION_1, VERSION_2]).read_bytes())
    slots, pending = [], [whole]
    while pending:
        item = pending.pop()
        keys = list(item) if isinstance(item, dict) else range(len(item))
        slots += [(item, key) for key in keys]
        pending += [item[key] for key in keys if isinstance(item[key], dict | list)]
    item, key = chance.choice(slots)
    if chance.random() < 0.2:
        del item[key]
    else:
        item[key] = chance.choice(ODD)
    return json.dumps(whole)


def test_whatever_loads_is_usable():
    chance = random.Random(0)
    for _ in range(1000):
        try:
            tree = dt.from_json(damaged(chance))
        except ValueError:
            continue
        gaps = {column.name: None for column in dt.load(VERSION_1).schema.features}
        gaps |= dict.fromkeys(name for name in ODD if isinstance(name, str))
        assert dt.predict_proba(tree, [gaps]).sum() == pytest.approx(1)
        assert dt.from_json(dt.to_json(tree)) == tree
        for show in dt.to_text, dt.to_svg, dt.to_python, dt.to_rules:
            show(tree)


@pytest.mark.parametrize(
    ("name", "export"),
    [
        *(("t.JSON", dt.to_json), ("t.svg", dt.to_svg), ("t.dot", dt.to_dot)),
        *(("t.txt", dt.to_text), ("t.py", dt.to_python), ("t.sql", dt.to_sql)),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, name, export):
    tree = dt.id3(melons())
    dt.save(tree, tmp_path / name)
    assert (tmp_path / name).read_text(encoding="utf-8") == export(tree).rstrip("\n") + "\n"
    assert os.listdir(tmp_path) == [name]


def test_file_errors_name_the_file(tmp_path):
    with pytest.raises(ValueError, match=r"t\.gif' names no format"):
        dt.save(dt.Leaf(1), tmp_path / "t.gif")
    with pytest.raises(FileNotFoundError, match=r"t\.json"):
        dt.save(dt.Leaf(1), tmp_path / "absent" / "t.json")
    dt.save(dt.Leaf(1), tmp_path / "t.py")
    with pytest.raises(ValueError, match=r"t\.py: .* Only a tree saved as \.json"):
        dt.load(tmp_path / "t.py")


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    path = tmp_path / "t.json"
    dt.save(dt.Leaf("old"), path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        dt.save(dt.Leaf("new"), path)
    assert (dt.load(path), os.listdir(tmp_path)) == (dt.Leaf("old"), ["t.json"])


@pytest.mark.skipif(os.name == "nt", reason="needs links and file modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(0o600)
    link.symlink_to(real)
    dt.save(dt.Leaf(1), link)
    assert (link.is_symlink(), dt.load(real)) == (True, dt.Leaf(1))
    assert real.stat().st_mode & 0o777 == 0o600


def test_rules_are_saved_one_to_a_line(tmp_path):
    tree = dt.Node(dt.Threshold("age", 17), (dt.Leaf("child"), dt.Leaf("adult")))
    dt.save(tree, path := tmp_path / "tree.rules")
    assert path.read_text().splitlines() == list(map(str, dt.to_rules(tree)))
