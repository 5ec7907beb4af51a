"""The core's msgpack, COBS and CRC, against Python's libraries and other people's vectors."""

import ctypes
import json
import os
import random
from binascii import crc_hqx

import msgpack
import pytest
from cobs import cobs

from looprig_protocol.serial.messages import MAX_FRAME_BYTES
from tests.firmware.board import INSTRUMENTED_CORE
from tests.firmware.compiler import CORE, HERE, gxx

BOOL, UINT8, UINT16, UINT32, INT32, ARRAY_SIZE, LIST = range(7)
RANGES = {UINT8: (0, 2**8), UINT16: (0, 2**16), UINT32: (0, 2**32), INT32: (-(2**31), 2**31)}
READABLE = [BOOL, *RANGES, LIST]
EDGES = {sign * 2**bits + near for sign in (1, -1) for bits in range(63) for near in (-1, 0, 1)}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    if not (path := os.environ.get(INSTRUMENTED_CORE)):
        path = tmp_path_factory.mktemp("probe") / "probe.so"
        sources = [CORE / f"{name}.cpp" for name in ("crc", "framing", "reader")]
        gxx("-shared", HERE / "probe.cpp", *sources, "-o", path)
    return ctypes.CDLL(str(path))


def read(probe, kind, data):
    values = (ctypes.c_int64 * 32)()
    count = probe.probe_read(kind, data, len(data), values)
    return None if count < 0 else values[:count] if kind == LIST else values[0]


def output_of(function, *arguments):
    buffer = ctypes.create_string_buffer(2**16)
    size = function(*arguments, buffer)
    return buffer.raw[:size]


def expected(kind, value):
    """What a field of this kind must make of a decoded value; None is a refusal."""
    if kind == BOOL:
        return value if type(value) is bool else None
    if kind == LIST:
        fits = type(value) is list and len(value) <= 32
        return value if fits and all(expected(INT32, each) is not None for each in value) else None
    low, high = RANGES[kind]
    return value if type(value) is int and low <= value < high else None


def python_reads(data):
    try:
        return msgpack.unpackb(data, strict_map_key=False)
    except (ValueError, TypeError):
        return None


def sealed(payload):
    return cobs.encode(payload + crc_hqx(payload, 0xFFFF).to_bytes(2)) + b"\0"


def received(probe, data):
    """Each frame's payload; empty for a damaged one."""
    found, payloads = output_of(probe.probe_receive, data, len(data)), []
    while found:
        payloads.append(found[1 : 1 + found[0]])
        found = found[1 + found[0] :]
    return payloads


def test_the_msgpack_test_suite(probe, shared_data):
    suite = json.loads((shared_data / "msgpack/msgpack-test-suite.json").read_text())
    accepted = 0
    for case in (case for group in suite.values() for case in group):
        value = int(case["bignum"]) if "bignum" in case else None
        value = case.get("number", case.get("bool", case.get("array", value)))
        for data in (bytes.fromhex(text.replace("-", "")) for text in case["msgpack"]):
            is_float = data[0] in (0xCA, 0xCB)
            for kind in READABLE:
                wanted = None if is_float else expected(kind, value)
                assert read(probe, kind, data) == wanted, (kind, data.hex())
                accepted += wanted is not None
    assert accepted > 200


def test_integers_are_read_and_written_as_python_does(probe):
    for value in EDGES:
        data = msgpack.packb(value)
        for kind in RANGES:
            assert read(probe, kind, data) == expected(kind, value)
            assert read(probe, kind, data[:-1]) is read(probe, kind, data + b"\0") is None
            if expected(kind, value) is not None:
                assert output_of(probe.probe_write, kind, ctypes.c_int64(value)) == data


def test_booleans_and_arrays_are_written_as_python_does(probe):
    for value in (False, True):
        assert output_of(probe.probe_write, BOOL, ctypes.c_int64(value)) == msgpack.packb(value)
    for size in (0, 15, 16, 32, 33, 200):
        header = output_of(probe.probe_write, ARRAY_SIZE, ctypes.c_int64(size))
        assert header + bytes(size) == msgpack.packb([0] * size)
        assert read(probe, LIST, header + bytes(size)) == expected(LIST, [0] * size)


def test_any_bytes_are_read_as_python_reads_them_or_refused(probe):
    rng = random.Random(0)
    for first in range(256):
        for size in (0, 1, 2, 4, 8) * 3:
            data = bytes([first, *rng.choices([0, 0, 0, 1, 0x7F, 0x80, 0xFF, 0xFF], k=size)])
            value = python_reads(data)
            for kind in READABLE:
                assert read(probe, kind, data) == expected(kind, value), (kind, data.hex())


def test_frames_of_every_size_match_the_cobs_library(probe):
    rng = random.Random(0)
    for size in range(1, MAX_FRAME_BYTES + 5):
        sparse = bytes(rng.choices([0, 1, 255], k=size))
        for payload in (bytes(size), b"\xff" * size, sparse, rng.randbytes(size)):
            assert output_of(probe.probe_seal, payload, size) == sealed(payload)
            fits = size + 2 <= MAX_FRAME_BYTES
            assert received(probe, sealed(payload)) == [payload if fits else b""]


def test_the_frame_after_any_junk_is_received(probe):
    rng = random.Random(0)
    for size in range(0, 600, 7):
        for junk in (rng.randbytes(size), b"\xff" * size):
            found = received(probe, junk + b"\0" + sealed(b"good"))
            assert list(filter(None, found)) == [b"good"]


def test_quadrature_counts_both_ways_and_reports_a_skipped_state_once(probe):
    forward = bytes([0, 1, 3, 2] * 70 + [0])
    for levels, result in ((forward, 280 % 256), (forward[::-1], -280 % 256), (b"\0\1\2", 257)):
        assert probe.probe_quadrature(levels, len(levels)) == result


def test_an_expired_time_stays_expired_where_its_counter_would_wrap(probe):
    probe.probe_count_up.restype, probe.probe_count_up.argtypes = ctypes.c_uint32, [ctypes.c_uint32]
    assert [probe.probe_count_up(2**32 - left) for left in (3, 2, 1)] == [
        2**32 - 2,
        *[2**32 - 1] * 2,
    ]
