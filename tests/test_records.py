"""Records, and datasets as tuples of them."""

# The operators are what is tested, with the tuple on either side.
# ruff: noqa: SIM300, RUF005

import copy
import pickle
import weakref
from datetime import date, datetime

import attrs
import numpy as np
import pytest

import dtree_fp as dt
from dtree_fp.records.dataset import as_dataset
from dtree_fp.records.schema import Notation

COLUMNS = {
    "wood": ["oak", "elm", None, "oak"],
    "grade": [3, 1, 2, 1],
    "age": [80.5, None, 12.0, np.inf],
    "felled": [date(2024, 1, 2), None, date(1969, 5, 6), date(2024, 1, 3)],
    "tag": [2**60, 2**60 + 1, 7, 8],
    "sound": ["yes", "no", "no", "maybe"],
}
DATA = dt.dataset(COLUMNS, categorical="grade", extra="tag", weight=[1, 2, 0, 0.5])
RECORDS = tuple(DATA)


def test_a_record_is_a_frozen_value():
    cells = {"a": np.float64("nan"), "b": np.int64(2)}
    record = dt.Record(cells, "y")
    cells["b"] = 3
    same = dt.Record({"b": 2, "a": None}, np.str_("y"), 1)
    assert record == same == pickle.loads(pickle.dumps(record))
    assert hash(record) == hash(same)
    assert record.features == {"a": None, "b": 2}
    assert record != attrs.evolve(record, share=0.5)
    with pytest.raises(TypeError):
        record.features["a"] = 1
    with pytest.raises(AttributeError):
        record.target = "n"


def test_a_row_holds_plain_values():
    features = {"wood": "elm", "grade": 1, "age": None, "felled": None}
    assert DATA[1] == dt.Record(features, "no", 2, extra={"tag": 2**60 + 1})
    assert DATA[-2].features["felled"] == date(1969, 5, 6)
    assert type(DATA[0].features["grade"]) is int


def test_a_dataset_behaves_as_its_tuple():
    assert DATA == RECORDS and RECORDS == DATA and DATA != RECORDS[:3] and DATA != list(RECORDS)
    assert hash(DATA) == hash(RECORDS)
    for part in slice(1, 3), slice(None, None, -2), slice(9, None):
        assert DATA[part] == RECORDS[part]
        assert DATA[part].schema == DATA.schema
    assert tuple(reversed(DATA)) == RECORDS[::-1]
    assert RECORDS[2] in DATA and DATA.index(RECORDS[2]) == 2
    assert (DATA * 2).count(RECORDS[0]) == 2
    for joined in DATA[:1] + DATA[1:], DATA[:1] + RECORDS[1:], RECORDS[:1] + DATA[1:], () + DATA:
        assert joined == RECORDS and joined.schema == DATA.schema
    assert dt.Dataset() == () and not dt.Dataset()
    assert weakref.ref(DATA)() is DATA
    with pytest.raises(IndexError, match="no row 4"):
        DATA[4]
    with pytest.raises(TypeError, match=r"\.column"):
        DATA["wood"]


@pytest.mark.parametrize(
    "data",
    [DATA, DATA[::2], DATA.take([1]), copy.deepcopy(DATA), pickle.loads(pickle.dumps(DATA))],
)
def test_arrays_cannot_be_changed(data):
    for array in *data.features, data.targets, data.weights, *data.extras:
        assert array.flags.c_contiguous
        with pytest.raises(ValueError):
            array.flags.writeable = True
    with pytest.raises(AttributeError):
        data.targets = None


def test_filtered_records_keep_kinds_and_orders():
    kept = as_dataset(tuple(record for record in DATA if record.target == "no"))
    assert kept.schema == DATA.schema
    assert kept == DATA.filter(lambda record: record.target == "no") == DATA.take([1, 2])
    assert as_dataset(RECORDS[1:2]).schema == DATA.schema  # its date and its age are missing


def test_edited_records_extend_or_replace_a_kind():
    fir = attrs.evolve(RECORDS[0], features=RECORDS[0].features | {"wood": "fir", "grade": 9})
    wood, grade, *_ = dt.Dataset([fir, *RECORDS]).schema.features
    assert (wood.levels, grade.levels) == (("oak", "elm", "fir"), (3, 1, 2, 9))
    priced = dt.Dataset(attrs.evolve(r, target=r.weight + 0.1) for r in RECORDS)
    assert priced.schema.target == dt.Column("sound")


def test_datasets_with_other_levels_join_by_value():
    first = dt.dataset({"a": [5, 6], "y": [1, 0]}, categorical="a")
    second = dt.dataset({"a": [7, 5], "y": [2, 1]}, categorical="a")
    joined = first + second
    assert joined.schema.features == (dt.Column("a", "category", (5, 6, 7)),)
    assert joined.column("y").tolist() == [1, 0, 2, 1]


def test_shares_survive_the_round_trip():
    halves = dt.Dataset(attrs.evolve(record, share=0.5) for record in RECORDS[:2])
    assert (halves + DATA[:1]).shares.tolist() == [0.5, 0.5, 1]
    assert DATA.shares is None


def test_columns_are_decoded():
    assert DATA.column("wood").tolist() == ["oak", "elm", None, "oak"]
    assert DATA.column("grade").dtype == np.int64
    assert DATA.column("felled").tolist() == COLUMNS["felled"]
    assert DATA.column("tag").tolist() == COLUMNS["tag"]
    with pytest.raises(ValueError, match="Did you mean 'wood'"):
        DATA.column("Wod")


def test_take_accepts_positions_and_masks():
    assert DATA.take(np.array([True, False, False, True])) == DATA.take(range(0, 4, 3))
    assert DATA.take([]) == ()
    with pytest.raises(IndexError, match="2 entries for 4 rows"):
        DATA.take([True, False])
    with pytest.raises(TypeError):
        DATA.take([0.5])


def test_edits_share_what_they_leave_alone():
    moment = datetime(2024, 1, 2, 3, 4, 5, 6)
    edited = DATA.with_columns({"grade": [2, 2, 1, 1], "sound": [0.5, 1, 2, 3], "at": [moment] * 4})
    assert edited.features[0] is DATA.features[0]
    assert edited.schema.features[1] == DATA.schema.features[1]
    assert edited.schema.target == dt.Column("sound")
    assert edited[0].features["at"] == moment
    assert DATA.with_columns({"fold": range(4)}, extra=True)[3].extra == {"tag": 8, "fold": 3}
    assert DATA.select(["age", "wood"]).features[1] is DATA.features[0]
    assert DATA.with_weights(None).weights.tolist() == [1, 1, 1, 1]
    with pytest.raises(ValueError, match="1 values for 4 rows"):
        DATA.with_columns({"age": [1]})


def test_other_things_are_not_datasets():
    for other in COLUMNS, np.eye(2), [{"a": 1}], None:
        with pytest.raises(TypeError, match=r"dt\.dataset"):
            as_dataset(other)
    with pytest.raises(ValueError, match="Row 1 has no 'a'"):
        dt.Dataset([dt.Record({"a": 1}, "y"), dt.Record({"b": 1}, "n")])


def test_precisions_compare_and_join_by_their_readings():
    narrow, wide = (dt.from_arrays(np.array([[0.3], [5.1]], t), ["a", "b"]) for t in ("f4", "f8"))
    assert narrow.features[0].dtype == np.float32
    assert narrow == wide and hash(narrow) == hash(wide)
    assert (narrow + wide).column("x0").tolist() == [0.3, 5.1, 0.3, 5.1]


def test_notation_and_class_weights_survive_every_edit():
    schema = attrs.evolve(DATA.schema, notation=Notation(","), class_weight=(1.0, 2.0, 3.0))
    data = dt.Dataset.from_columns(schema, DATA.features, DATA.targets, DATA.weights, DATA.extras)
    for edited in (
        data[1:],
        data.select("age"),
        data.with_columns({"new": range(4)}),
        data.with_weights(None),
        dt.Dataset(tuple(data)),
        data + DATA,
        dt.dataset(data, ignore="age"),
    ):
        assert (edited.schema.notation, edited.schema.class_weight) == (Notation(","), (1, 2, 3))
    assert data.with_columns({"sound": ["no", "yes"] * 2}).schema.class_weight == (2, 1)
    assert dt.dataset(data, target="grade").schema.class_weight is None


def test_a_dataset_prints_as_a_short_table():
    data = dt.dataset({"a<b": [None, *range(1, 100)], "y": ["<i>"] * 100})
    title, names, *lines = str(data).splitlines()
    assert (title, names.split()) == (repr(data), ["a<b", "y"])
    firsts = [line.split()[0] for line in lines]
    assert firsts == ["<i>", "1", "2", "3", "4", "...", "95", "96", "97", "98", "99"]
    assert "&lt;i&gt;" in data._repr_html_() and "<i>" not in data._repr_html_()
    assert len(str(dt.from_arrays(np.zeros((1, 500)), ["y"])).splitlines()[1].split()) == 13


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_gives_the_dataset_back(library):
    frame = DATA.to_frame(library)
    assert dt.dataset(frame, categorical="grade", extra="tag", weight="weight") == DATA
