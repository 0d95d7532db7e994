"""Only plain data passes between a judge and a kernel."""

import json
import pickle
import socket
import struct
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from eigenlab.kernel import calls
from eigenlab.kernel.values import Opaque
from eigenlab.kernel.wire import BadMessage, Channel


@pytest.fixture
def ends():
    one, other = socket.socketpair()
    with one, other:
        yield Channel(one), Channel(other)


def carried(ends, value):
    ends[0].send({"value": value})
    return ends[1].receive()["value"]


@pytest.mark.parametrize(
    "value",
    [
        *(
            None,
            True,
            3,
            2.5,
            "é",
            1j,
            [1, (2, [3])],
            {1: {2}},
            np.float32(2),
            np.str_("a"),
            7**200,
        ),
        *(
            b"\0",
            b"",
            bytearray(b"x"),
            frozenset({1}),
            range(1, 9, 2),
            Decimal("0.1"),
            Fraction(1, 3),
        ),
        *(
            Counter("aab"),
            OrderedDict(b=1),
            defaultdict(None, a=[1]),
            deque([1], 3),
            np.dtype("f4"),
        ),
        *(date(2027, 2, 1), datetime(2027, 2, 1, tzinfo=UTC), timedelta(hours=-1)),
    ],
)
def test_plain_values_arrive_as_they_left(ends, value):
    arrived = carried(ends, value)
    assert arrived == value and type(arrived) is type(value)


@pytest.mark.parametrize("row", [[0.5, 2.0], list(np.arange(2.0)), [1, 0.5, np.float64(2)], []])
def test_lists_of_numbers_keep_their_types(ends, row):
    assert repr(carried(ends, [row, row])) == repr([row, row])


@pytest.mark.parametrize(
    "array",
    [
        np.eye(3)[::-1].T,
        np.zeros((0, 2)),
        np.array(1j),
        np.arange(6)[::2],
        np.broadcast_to(True, (2, 3)),
        np.arange(3, dtype="u1"),
        np.array(["ab", "c"]),
        np.array([None, 1]),
        np.array(["2027-01-01"], "M8[D]"),
        np.zeros(2, [("x", "f4"), ("y", "i2", 2)]),
    ],
)
def test_arrays_keep_their_shape_and_type(ends, array):
    arrived = carried(ends, [np.arange(2), array])[1]
    np.testing.assert_array_equal(arrived, array, strict=True)


TABLE = pd.DataFrame(
    {
        "count": np.array([1, 2, 3], "i2"),
        "word": ["a", None, "c"],
        "kind": pd.Categorical(["x", "y", "x"], ordered=True),
        "maybe": pd.array([1, None, 3], "Int64"),
        "when": pd.date_range("2027-01-01", periods=3, tz="Europe/Berlin"),
        "mixed": [1, "two", (3,)],
        "bin": pd.cut([1, 5, 9], 2),
    },
    index=pd.Index([5, 3, 5], name="id"),
)


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.iloc[:0],
        TABLE.iloc[:, :0],
        TABLE.set_index(["kind", "count"]),
        TABLE.groupby("kind").agg({"count": ["min", "mean"]}),
        TABLE.set_index("when")[["count"]].asfreq("D"),
        TABLE[["count", "count"]].reset_index(drop=True),
        pd.DataFrame(
            {
                "month": pd.period_range("2027-01", periods=2, freq="M"),
                "gap": pd.to_timedelta([1, None], "s"),
            }
        ),
    ],
)
def test_tables_keep_their_indexes_and_types(ends, frame):
    pd.testing.assert_frame_equal(carried(ends, frame), frame, check_index_type=True)
    for series in [frame.dtypes, *(column for _, column in frame.items())]:
        pd.testing.assert_series_equal(carried(ends, series), series)


@pytest.mark.parametrize(
    "kind", [sparse.csr_matrix, sparse.csc_array, sparse.lil_matrix, sparse.coo_array]
)
def test_sparse_matrices_keep_their_layout(ends, kind):
    arrived = carried(ends, kind(np.eye(3, 4, dtype="f4")))
    assert type(arrived) is kind
    np.testing.assert_array_equal(arrived.toarray(), np.eye(3, 4, dtype="f4"), strict=True)


def test_a_generator_keeps_its_place(ends):
    rng = np.random.default_rng(5)
    rng.random(3)
    assert carried(ends, rng).random() == rng.random()


def test_an_object_arrives_as_its_type_name_alone(ends):
    arrived = carried(ends, np.array([print], dtype=object))[0]
    assert isinstance(arrived, Opaque) and arrived != Opaque(arrived.type_name)


@pytest.mark.parametrize(
    "text",
    [
        pickle.dumps({}),
        b"[" * 50_000,
        json.dumps({"dict": [["value", {"array": ["|O", [1]]}]]}).encode(),
        json.dumps({"dict": [["value", {"array": ["<f8", [10**6]]}]]}).encode(),
    ],
    ids=["pickle", "nested", "object array", "missing bytes"],
)
def test_a_forged_message_is_refused(ends, text):
    ends[0].connection.sendall(struct.pack("!QQ", len(text), 8) + text + bytes(8))
    with pytest.raises(BadMessage):
        ends[1].receive()


def test_an_oversized_message_is_refused_before_it_is_read(ends):
    ends[0].connection.sendall(struct.pack("!QQ", 2**50, 0))
    with pytest.raises(BadMessage, match="64 MB"):
        ends[1].receive()


def test_a_call_brings_back_its_arguments_and_its_exception(ends):
    class TooFew(ValueError):
        pass

    def function(array, items):
        array += 1
        items.clear()
        raise TooFew("not enough")

    arguments = np.zeros(2), [1]
    outcome = carried(ends, calls.outcome_of(function, carried(ends, arguments), {}))
    with pytest.raises(ValueError, match="not enough") as raised:
        calls.result_of(outcome, arguments)
    assert (type(raised.value).__name__, arguments[0].tolist(), arguments[1]) == (
        "TooFew",
        [1, 1],
        [],
    )
