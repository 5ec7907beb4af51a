"""The rig file as people save it, and what they are told when it is wrong."""

import re
from pathlib import Path

import pytest

from looprig_protocol.errors import InputError
from looprig_protocol.rig import load_rig, parse_rig
from looprig_protocol.rig_source import read_rig_name

RIG = """name = "bench"
rate_hz = 10

[board]
model = "uno"
port = "bench.tty"

[[actuator]]
name = "heater"
range = [0.0, 100.0]
fallback = { sensor = "temperature", kp = 2.0 }

[[sensor]]
name = "temperature"
unit = "°C"
range = [-50.0, 450.0]

[reference_model]
time_constant_s = [20.0]
"""
RATE, PORT = "rate_hz = 10", '"bench.tty"'
SLIPS = [
    (RATE, "rate_Hz = 10", "unknown key 'rate_Hz': did you mean 'rate_hz'?"),
    (RATE, "", "the key `rate_hz` is missing"),
    (RATE, 'rate_hz = "10"', "`rate_hz`: expected a number, got text in quotes"),
    (RATE, "rate_hz = 0", "`rate_hz`: expected a number >= 0.1"),
    (RATE, "rate_hz = 2,5", "'rate_hz = 2,5'. A number needs a decimal point"),
    (RATE, "rate_hz = .5", "a digit on each side"),
    (RATE, "rate_hz = 10 Hz", "no unit after it"),
    (RATE, "rate_hz =\u00a010", "no-break"),
    (RATE, "rate_hz: 10", "key = value"),
    (RATE, f"{RATE}\n{RATE}", "there twice"),
    (RATE, f"{RATE}\nhold_s = 1", "It is a key of [safety]"),
    (RATE, f"{RATE}\nformat = 2", "upgrade looprig"),
    (RATE, f"{RATE}\ndelay_ticks = 1.5", "expected a whole number"),
    (RATE, f"{RATE}\nsafety.arm_at_start = True", "small letters"),
    (RATE, f'{RATE}\n"a` - at `$.b" = 1', "unknown key"),
    (RATE, f'{RATE}\nremote.address = "pi:7450"', "not an IP address"),
    (RATE, f"rate_hz = {'1' * 5000}", "not valid TOML"),
    (RATE, f"rate_hz = {'[' * 5000}", "not valid TOML"),
    (PORT, f"{PORT}\ndelay_ticks = 2", "'delay_ticks' belongs at the top"),
    (PORT, "/dev/ttyACM0", "Text needs quotes"),
    (PORT, "\u201cbench.tty\u201d", "straight quotes"),
    (PORT, r'"C:\dev"', "in a path as /"),
    (PORT, r'"rigs\tty"', "control character"),
    ('"uno"', '"UNO"', "'UNO' is not a choice: did you mean 'uno'?"),
    ('"bench"', '"../bench"', "only letters, digits"),
    ("[[sensor]]", "[sensor]", "double brackets, [[sensor]]"),
    ("-50.0", "\u221250.0", "plain -"),
    ("100.0]", "nan]", "actuator 'heater', `range`: expected a finite number"),
    ("100.0]", "1e-320]", "'range' holds a number of a size outside"),
    ("kp =", "Kp =", "actuator 'heater', `fallback`: unknown key 'Kp': did you mean 'kp'?"),
    ('name = "heater"', "", "actuator 1: the key `name` is missing"),
    ('name = "heater"', 'name = "temperature"', "two channels are named 'temperature'"),
    ('sensor = "temperature"', 'sensor = "temprature"', "did you mean 'temperature'?"),
    ("[20.0]", "[20.0, 5.0]", "2 values for 1 tracked"),
    ("[20.0]", "20.0", "`reference_model.time_constant_s`: expected a list"),
]


@pytest.mark.parametrize(("right", "wrong", "told"), SLIPS, ids=range(len(SLIPS)))
def test_the_message_names_the_cause(right, wrong, told):
    with pytest.raises(InputError, match=re.escape(told)) as caught:
        parse_rig(RIG.replace(right, wrong))
    assert str(caught.value).startswith("rig.toml") and str(caught.value).count("\n") <= 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_any_editors_file_is_the_same_rig(line_end, encoding):
    (path := Path("rig.toml")).write_bytes(RIG.replace("\n", line_end).encode(encoding))
    assert load_rig(path) == parse_rig(RIG) and read_rig_name(path) == "bench"


@pytest.mark.parametrize(
    ("content", "told"),
    [(RIG.encode("utf-16"), "UTF-8"), (RIG.encode("cp1252"), "UTF-8"), (b"#" * 2**20, "over 1 MB")],
    ids=["utf-16", "cp1252", "huge"],
)
def test_what_is_no_rig_file_is_refused(content, told):
    Path("rig.toml").write_bytes(content)
    with pytest.raises(InputError, match=told):
        load_rig("rig.toml")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path, told in (("rig.toml", "looprig init"), (tmp_path, "Is a directory")):
        with pytest.raises(InputError, match=told):
            load_rig(path)


def test_a_port_is_found_from_the_rig_file_and_not_from_the_working_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    for port, meant in (("a", "/lab/a"), ("~/a", "/home/ada/a"), ("~no_one/a", "/lab/~no_one/a")):
        assert parse_rig(RIG.replace("bench.tty", port), Path("/lab/rig.toml")).board.port == meant
