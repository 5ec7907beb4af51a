"""Whatever comes from a wire, a socket or an editor gives a value or a clear error."""

import copy
import datetime
import functools
import itertools
import math
import tomllib

import msgpack
import msgspec
import pytest
import tomlkit
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import inspect

from looprig.presets import preset_text
from looprig_daemon.supervisor.commands import decode_request
from looprig_protocol import requests
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig, parse_rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import Decoder, encode, frame_payload
from tests.generated import inner_table

PRESETS = ("rc", "wheel", "oven", "gearmotor", "arm")
EXTREMES = [0, -1, 1e-320, 1e-40, 1e-9, 1e9, 1e40, -1e40, 1.7e308, 2**63, math.inf, math.nan]

u8, u16, u32 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32))
modes = st.sampled_from(wire.Mode)
counts = st.lists(st.integers(-(2**31), 2**31 - 1), max_size=8)
board_messages = st.one_of(
    st.builds(wire.Sample, u16, u32, modes, u8, u8, u8, counts, st.lists(u16, max_size=8)),
    st.builds(wire.Event, u16, u32, modes, st.sampled_from(wire.Fault), u8),
    st.builds(wire.Ack, u16, u8, st.sampled_from(wire.Result), u8, modes),
)
packable = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text()
    | st.binary(),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
numbers = st.sampled_from(EXTREMES) | st.integers(0, 20) | st.floats(-1e3, 1e3)
words = st.sampled_from(["", "A0", "A²", "~no_one/x", "x.py:y", "y1", "a\0b", "` - at `$.x"])
toml_values = st.one_of(
    numbers,
    st.lists(numbers, min_size=2, max_size=2),
    st.sampled_from([True, [], [[]], [{}], {}, datetime.date(2020, 1, 1)]),
    words,
    st.lists(words, max_size=2),
    st.dictionaries(words, numbers, max_size=1),
)


@given(st.lists(st.tuples(st.binary(), board_messages), max_size=5), st.lists(st.integers(0, 400)))
def test_messages_come_through_any_junk_however_the_bytes_are_cut(parts, cuts):
    stream = b"".join(junk + b"\0" + encode(message) for junk, message in parts)
    decoder, edges = Decoder(), [0, *sorted(cuts), None]
    found = [each for a, b in itertools.pairwise(edges) for each in decoder.feed(stream[a:b])]
    assert found == [message for _, message in parts]


@given(board_messages, st.integers(0, 200), st.integers(0, 7))
def test_a_flipped_bit_never_gives_a_message_and_is_counted(message, place, bit):
    frame, decoder = bytearray(encode(message)), Decoder()
    frame[place % (len(frame) - 1)] ^= 1 << bit
    assert decoder.feed(bytes(frame) + encode(message)) == [message]
    assert decoder.discarded


@given(
    st.binary()
    | st.builds(
        lambda tag, rest: msgpack.packb([tag, *rest]),
        st.integers(31, 37),
        st.lists(packable, max_size=9),
    )
)
@example(b"")
@example(b"\xdd\xff\xff\xff\xff")
def test_any_payload_with_a_good_crc_is_a_message_or_is_counted(payload):
    decoder = Decoder()
    assert len(decoder.feed(frame_payload(payload))) + decoder.discarded == 1


@st.composite
def near_requests(draw):
    kind = draw(st.sampled_from(requests.REQUESTS))
    keys = st.sampled_from([*kind.__struct_fields__, "command", "other"])
    fields = draw(st.dictionaries(keys, packable, max_size=3))
    data = msgpack.packb({"command": kind.__struct_config__.tag, **fields})
    return data[: draw(st.none() | st.integers(0, len(data)))]


@given(st.lists(st.binary() | near_requests(), max_size=2) | st.tuples(near_requests()))
@example([b"\x82\xa1x" + b"\x91" * 10**5 + b"\xc0\xa7command\xa3arm"])
@example([b"\x81\xa7command\xa1\xff"])
@example([b"\x82\xa7command\xa4zero\xa7sensors\xdd\xff\xff\xff\xff"])
@settings(max_examples=200)
def test_any_frames_are_a_request_or_an_input_error(frames):
    try:
        request = decode_request(list(frames))
    except InputError as error:
        assert len(str(error)) < 400
    else:
        assert decode_request([msgspec.msgpack.encode(request)]) == request


@given(st.dictionaries(st.text(), st.floats(), min_size=1, max_size=3))
def test_a_setpoint_is_decoded_only_if_it_is_finite(values):
    frames = [msgpack.packb({"command": "set", "values": values})]
    if all(map(math.isfinite, values.values())):
        assert decode_request(frames).values == values
    else:
        with pytest.raises(InputError):
            decode_request(frames)


def places_in(table, document):
    """The path to every key that the document's tables could have."""
    for field in table.fields:
        name, inner = field.encode_name, inner_table(field.type)
        yield (name,)
        if inner and (given := document.get(name)):
            way, below = ((name, 0), given[0]) if isinstance(given, list) else ((name,), given)
            yield from ((*way, *place) for place in places_in(inner, below))


@functools.cache
def preset_and_places(name):
    document = tomllib.loads(preset_text(name))
    return document, list(places_in(inspect.type_info(Rig), document))


def accept_or_explain(text):
    try:
        rig = parse_rig(text)
        for request in configuration(rig) if rig.board else []:
            assert msgspec.convert(msgspec.to_builtins(request), type(request)) == request
    except InputError as error:
        assert str(error).endswith((".", "?"))


@given(st.sampled_from(PRESETS), st.data())
@settings(max_examples=200)
def test_any_value_at_any_key_gives_a_rig_that_fits_the_wire_or_an_input_error(preset, data):
    original, places = preset_and_places(preset)
    document = copy.deepcopy(original)
    *way, key = data.draw(st.sampled_from(places))
    functools.reduce(lambda table, step: table[step], way, document)[key] = data.draw(toml_values)
    accept_or_explain(tomlkit.dumps(document))


@given(st.sampled_from(PRESETS), st.integers(0, 3000), st.integers(0, 40), st.text(max_size=3))
def test_any_slip_of_the_keyboard_gives_a_rig_or_an_input_error(preset, place, lost, typed):
    text = preset_text(preset)
    place %= len(text)
    accept_or_explain(text[:place] + typed + text[place + lost :])
