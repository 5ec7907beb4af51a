"""A file as people save it gives the same result as a clean one, or a message with the mend."""

import datetime
import io
from argparse import Namespace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from looprig.spreadsheet import csv_bytes
from looprig.tables import TableOptions, open_table, read_log
from looprig.tables.summary import summarise
from looprig.tables.text import lines
from looprig_protocol.errors import InputError
from tests.rigs import preset_rig

TIMES = [0, 0.5, 1, 1.5, 2, 2.5]
VALUES = [[0.5, -1.25], [1200.75, 2], [3, 0.125], [4, 5], [4.5, 6], [1, 1]]
ROWS = [f"{t},{a},{b}" for t, (a, b) in zip(TIMES, VALUES, strict=True)]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "time,y1,y2\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def opened(content, **options):
    path = Path("table.csv")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(path, TableOptions(**options))


def read(content, **options):
    table = opened(content, **options)
    columns = [each for each in table.columns if each.name != "note"]
    _, time_s, values = map(np.concatenate, zip(*table.series(columns), strict=True))
    return [each.name for each in columns], time_s.tolist(), values.tolist()


def timed(title, stamp, separator=","):
    rows = ([stamp(t), *map(str, row)] for t, row in zip(TIMES, VALUES, strict=True))
    return "".join(separator.join(row) + "\n" for row in [[title, "y1", "y2"], *rows])


def moment(t, start="2024-01-31 23:59:59"):
    return datetime.datetime.fromisoformat(start) + datetime.timedelta(seconds=t)


def each_line(change, text=CLEAN):
    return "".join(change(at, line) + "\n" for at, line in enumerate(text.splitlines()))


SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.strip(),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "aligned": each_line(lambda _, x: "".join(f"{cell:>10}" for cell in x.split(","))),
    "spaces and units": "time (s) y1 (V) y2 [V]\n" + BODY.replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.75", '"1,200.75"'),
    "quoted": each_line(lambda _, x: '"' + x.replace(",", '","') + '"'),
    "quoted decimal commas": each_line(lambda _, x: '"' + x.replace(";", '","') + '"', GERMAN),
    "bare points and plus": CLEAN.replace(",0.", ",+."),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "excel separator": "sep=;\n" + GERMAN,
    "title": "Step test, 3 May\n\n" + CLEAN,
    "padded title": "Step test,,\n,,\n" + CLEAN,
    "details": "Rate,2\nExported,2024-05-03\nTime,10:00:00\nChannels,2\n\n" + CLEAN,
    "more details than rows": "".join(f"Setting {k},{k}\n" for k in range(40)) + CLEAN,
    "padded details": "Rate,2,\nExported,2024-05-03,\nBy,me,\n" + CLEAN,
    "details that look like rows": "Gain,1.0,1.0\nOffset,0,0\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "header in a comment": "# made by me, today, quickly\n# time,y1,y2\n" + BODY,
    "savetxt": "# time,y1,y2\n" + BODY.replace(",", " "),
    "matlab comment": "% time y1 y2\n" + BODY,
    "comments": CLEAN.replace("y2\n", "y2\n# a, b, c\n").replace(",5\n", ",5  # peak, 2\n#1,2,3\n"),
    "units row": "time,y1,y2\ns,V,V\n" + BODY,
    "odd units row": "time,y1,y2\ns,counts,l/min\n" + BODY,
    "group row": "when,left,right\n" + CLEAN,
    "ruled header": "time y1 y2\n---- -- --\n" + BODY.replace(",", " "),
    "broken header cells": '"time\n(s)","y1\n(V)",y2\n' + BODY,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": "time,y1,y2\n" + BODY.replace("\n", ",\n"),
    "notes": each_line(lambda at, x: x + (",note" if not at else ',"ok, 1"' if at == 2 else ",")),
    "one note and no separators": CLEAN.replace("y2", "y2,note").replace(",5\n", ",5,peak\n"),
    "time last": each_line(lambda _, x: ",".join([*x.split(",")[1:], x.split(",")[0]])),
    "pandas index": each_line(lambda at, x: f"{2 * at if at else ''},{x}"),
    "named index": each_line(lambda at, x: f"{at or 'Index'},{x}"),
    "hash index": each_line(lambda at, x: f"{at or '#'},{x}"),
    "r row names": each_line(lambda at, x: f'"{at}",{x}' if at else x),
    "repeated row": CLEAN.replace(ROWS[2], f"{ROWS[2]}\n{ROWS[2]}"),
    "code page": CLEAN.replace("y1", "y1 (°C)").encode("cp1252"),
    "wide brackets": CLEAN.replace("y1", "y1\uff08V\uff09"),
    "units in the cells": each_line(lambda at, x: x + " V" * bool(at), GERMAN),
    "units in every cell": each_line(
        lambda at, x: "{} s,{} V,{} V".format(*x.split(",")) if at else x
    ),
    "time's unit in its cells": timed("time", lambda t: f"{1000 * t:.0f}ms"),
    "capital t": CLEAN.replace("time", "T"),
    "ms": timed("Time (ms)", lambda t: f"{1000 * t + 70:.0f}"),
    "ms suffix": timed("t_ms", lambda t: f"{1000 * t:.0f}"),
    "ms in a units row": timed("time", lambda t: f"{1000 * t:.0f}").replace("y2", "y2\nms,V,V"),
    "millis": timed("millis", lambda t: f"{1000 * t:.0f}"),
    "micro sign": timed("Zeit/µs", lambda t: f"{1e6 * t:.0f}"),
    "micro sign in a code page": timed("t (µs)", lambda t: f"{1e6 * t:.0f}").encode("cp1252"),
    "prefix apart": timed("Time (milli seconds)", lambda t: f"{1000 * t:.0f}"),
    "prefix in camel case": timed("timeMicroSeconds", lambda t: f"{1e6 * t:.0f}"),
    "symbol apart": timed("time (m s)", lambda t: f"{1000 * t:.0f}"),
    "minutes": timed("elapsed [min]", lambda t: repr(t / 60)),
    "unix ms": timed("timestamp", lambda t: f"{1.7e12 + 1000 * t:.0f}"),
    "ros": timed("%time", lambda t: f"{1.7e18 + 1e9 * t:.0f}"),
    "iso": timed("when", lambda t: moment(t).isoformat()),
    "iso with spaces": timed("when", lambda t: str(moment(t)), " "),
    "changing zone": timed("t", lambda t: f"{moment(t + 3600 * (t > 1))}+0{1 + (t > 1)}:00"),
    "midnight": timed("time", lambda t: moment(t).strftime("%H:%M:%S.%f")),
    "german dates": timed("Datum", lambda t: moment(t).strftime("%d.%m.%Y %H:%M:%S,%f"), ";"),
    "us dates": timed("t", lambda t: f"{moment(t, '2024-01-02 12:59:59'):%m/%d/%Y %I:%M:%S.%f %p}"),
    "dates that prove their order": timed("t", lambda t: f"{moment(t):%d/%m/%Y %H:%M:%S.%f}"),
    "date and time": timed("Date,Time", lambda t: moment(t).strftime("%Y/%m/%d,%H:%M:%S.%f")),
    "timedelta": timed("time", lambda t: f"0 days 00:00:{t:09.6f}"),
    "stopwatch": timed("time", lambda t: f"00:{t:04.1f}"),
    "serial monitor": each_line(lambda at, x: f"10:00:0{at}.123 -> {x}"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_form_reads_like_the_clean_one(form):
    names, time_s, values = read(SAME[form])
    assert (names, values) == (["y1", "y2"], VALUES)
    assert time_s == pytest.approx(TIMES, abs=1e-9)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "cells", [("{} s", "{}"), ("{}", "{} V"), ("{} s", "{} V"), ("{}s", "{}V"), ("{}000 ms", "{}")]
)
def test_the_space_before_a_unit_is_not_taken_for_the_separator(cells, separator):
    rows = [separator.join(cells).format(second, second / 2) for second in range(1, 5)]
    content = "\n".join([f"time{separator}y", *rows])
    assert read(content) == (["y"], [0, 1, 2, 3], [[0.5], [1], [1.5], [2]])


def test_a_column_may_be_named_like_a_reading():
    assert read("time,5 V,12 V\n" + BODY) == (["5 V", "12 V"], TIMES, VALUES)


@pytest.mark.parametrize("form", [form for form in SAME if "details" not in form])
def test_it_does_not_matter_where_a_pipe_cuts_the_text(form, monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 3)
    assert read(SAME[form])[1:] == (pytest.approx(TIMES), VALUES)


@pytest.mark.parametrize("above", ["", "0,1,2\n", "A title\n", "# nothing\n"])
def test_with_no_header_the_rising_column_is_the_time(above):
    assert read(above + BODY) == (["2", "3"], TIMES, VALUES)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_habits_in_any_combination_read_like_the_clean_file(random):
    def sometimes():
        return random.random() < 0.3

    count, names = random.choice([2, 3, 8, 60]), ["y1", "y2", "y3"][: random.randint(1, 3)]
    digits, size = random.choice([0, 2, 4]), random.choice([1, 50, 5000])
    values = [[round(random.uniform(-size, size), digits) for _ in names] for _ in range(count)]
    title, step = random.choice([("Time", 0.25), ("t [ms]", 250), ("TIME (s)", 0.25)])
    rows = [[f"{x:.10g}" for x in row] for row in values]
    header, at = list(names), random.randint(0, len(names))
    for k, row in enumerate([header, *rows]):
        row.insert(at, f"{(k - 1) * step:g}" if k else title)
    separator = random.choice([",", ", ", ";", "; ", "\t", " ", "   ", "|"])
    if "," not in separator and sometimes():
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    rows = [header, *rows]
    if sometimes():
        index = "index" if separator.isspace() else ""
        rows = [[str(k - 1) if k else index, *row] for k, row in enumerate(rows)]
    if sometimes():
        rows = [[f'"{cell}"' for cell in row] for row in rows]
    text = [separator.join(row) + separator * (count == 8) for row in rows]
    text[0] = random.choice(["", "", "# ", "#", "% "]) + text[0]
    for where in range(sometimes(), -1, -1):
        text.insert(random.randint(1, len(text)), ["", "# checked, 2 times"][where])
    above = ["", "Run 12", "Bench test, day 2", "# logger 1.5", f"Rate{separator}4", "2024-05-03"]
    text = random.sample(above, random.randint(0, 3)) + text
    content = random.choice(["\n", "\r\n", "\r"]).join(text)
    assert read(content) == (names, [k / 4 for k in range(count)], values), content


SETTLED = [
    ("t\ty\n0\t1,250\n1\t2,500\n", "--decimal", {"decimal": "comma"}, [0, 1], [1.25, 2.5]),
    ("t;y\n0;950\n1;1.050\n", "--decimal", {"decimal": "comma"}, [0, 1], [950, 1050]),
    ("s_m,y\n0,1\n2,3\n", "--time COLUMN", {"time": "s_m"}, [0, 2], [1, 3]),
    ("y\n1\n3\n", "--row-rate", {"row_rate": 4}, [0, 0.25], [1, 3]),
    ("t (ticks),y\n0,1\n2,3\n", "--time-unit", {"time_unit": "ms"}, [0, 0.002], [1, 3]),
    ("t (10 ms),y\n0,1\n2,3\n", "--time-unit", {"time_unit": "s"}, [0, 2], [1, 3]),
    *(
        (f"{title},y\n0,1\n2,3\n", "--time-unit", {"time_unit": "ms"}, [0, 0.002], [1, 3])
        for title in ("run_m_sec", "Time (s) x1000", "time (thousandths of a second)")
    ),
    ("time_ticks,y\n0,1\n2,3\n", "--time-unit", {"time_unit": "s"}, [0, 2], [1, 3]),
    ("t,y\n45352,1\n45352.03125,3\n", "--time-unit d", {"time_unit": "d"}, [0, 2700], [1, 3]),
    ("t,y\n10:00,1\n10:30,3\n", "--time-unit min", {"time_unit": "min"}, [0, 1800], [1, 3]),
    ("0,0,5\n1,2,3\n2,4,4\n", "column 1 or column 2", {"time": "2"}, [0, 2, 4], [5, 3, 4]),
    (
        "t,y\n01/02/2024 0:00,1\n02/02/2024 0:00,3\n",
        "--dates",
        {"dates": "day-first"},
        [0, 86400],
        [1, 3],
    ),
    ("t,y\n0,1\n2,3\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [0, 2], [1, 3]),
]


@pytest.mark.parametrize(("content", "mend", "options", "time_s", "values"), SETTLED)
def test_a_doubt_names_the_option_that_settles_it(content, mend, options, time_s, values):
    with pytest.raises(InputError, match=mend):
        read(content)
    assert read(content, **options)[1:] == (time_s, [[value] for value in values])


@pytest.mark.parametrize("row", range(6))
@pytest.mark.parametrize(
    "bad",
    ["{t},abc,1", "{t},,1", "{t},nan,1", "{t},1e999,1", "{t},1", "{t},1,200.75,1", "#N/A,1,1",
     "oops", "x,y,z", "{t},1_0,1", "{t},(1),1", "{t},1 2,1", ",1,1", "n/a,n/a,n/a"],
)  # fmt: skip
def test_a_bad_row_is_refused_with_its_line_wherever_it_stands(bad, row):
    content = CLEAN.replace(ROWS[row], bad.format(t=TIMES[row])).replace("\n", "\r\r\n")
    with pytest.raises(InputError, match=f"line {row + 2}:"):
        read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("time,y1,y2\n", "no rows of numbers"),
        (CLEAN.replace("\n1.5,", "\n0.7,"), "line 5: the time goes back from 1 to 0.7"),
        (CLEAN.replace("\n1.5,", "\n1,"), "line 5: the time 1 comes twice, with 3 0.125 and"),
        ("time,y\n0,1,5\n1,2,5\n", "has 2 cells, but the rows below have 3"),
        ("time,y1,y2\n0,1\n1,2\n", "has 3 cells, but the rows below have 2"),
        ("t;y\n0.5;1,5\n1.5;2,5\n", "decimal mark is unclear"),
        ("0,0\n0,1\n0,2\n1,3\n1,4\n1,5\n", "does not rise steadily"),
        ("# time,y\nn/a,n/a\n1,2\n2,3\n", "line 2"),
        ("abc,1\n1,2\n2,3\n", "line 1"),
        (CLEAN + CLEAN, "line 8"),
        ("1," * 1500 + "1\n", "the most is 1,000"),
        ("1" * 2**21, "a line of over 1 MB"),
        (b"PK\x03\x04 and so on", "no sound .xlsx"),
        (b"\x93NUMPY\x01", "cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_mark_that_first_comes_late_in_a_long_file_is_read_right():
    rows = [f"{k};{k % 7}" for k in range(60_000)] + ["60000;2,5"]
    assert read("t;y\n" + "\n".join(rows))[2][-1] == [2.5]


def test_a_temperature_called_t_is_not_the_time():
    assert read("T,time\n20,0\n21,2\n") == (["T"], [0, 2], [[20], [21]])
    assert opened("T (degC),y\n20,0\n21,2\n").clock is None


def test_arrays_and_workbooks_read_like_text():
    file = io.BytesIO()
    np.save(file, np.column_stack([TIMES, VALUES]))
    assert read(file.getvalue())[1:] == (TIMES, VALUES)
    file = io.BytesIO()
    np.save(file, np.rec.fromarrays([*np.transpose(VALUES), TIMES], names="y1,y2,time"))
    assert read(file.getvalue()) == (["y1", "y2"], TIMES, VALUES)

    book = openpyxl.Workbook()
    book.active.append(["Only notes"])
    for title, stamp in (("one", moment), ("two", lambda t: datetime.timedelta(seconds=t))):
        sheet = book.create_sheet(title)
        for row in (["A title"], [], [None, "Time", "y1\n(V)", "y2"]):
            sheet.append(row)
        for t, row in zip(TIMES, VALUES, strict=True):
            sheet.append([None, stamp(t), *row])
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match=r"one, two\. Choose with --sheet"):
        read(file.getvalue())
    for title in ("one", "two"):
        assert read(file.getvalue(), sheet=title) == (["y1", "y2"], TIMES, VALUES)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_what_we_write_reads_back_exactly_and_keeps_names_as_text(values):
    content = csv_bytes(["time", "=a,b"], np.column_stack([range(len(values)), values]))
    assert content.startswith(b'time,"\'=a,b"\n')
    assert read(content)[::2] == (["=a,b"], [[value] for value in values])


@given(st.lists(st.sampled_from([*'0123456789,;.\t\n\n\n "#:-/e', "t", "time", "nan", "\n1,2"])))
def test_any_text_gives_a_summary_or_a_message(parts):
    try:
        assert summarise(opened("".join(parts)))["rows"] > 0
    except InputError as error:
        assert "table.csv" in str(error)


def test_a_log_is_matched_by_name_map_and_unit():
    rig = preset_rig("rc")
    Path("log.csv").write_text("A2,Y1_mV,t,second (V),a 1,spare\n1,500,0,3,4,x\n2,250,0.1,5,6,\n")
    with pytest.raises(InputError, match="--map y2=COLUMN"):
        read_log(Path("log.csv"), rig)
    log = read_log(Path("log.csv"), rig, Namespace(map=[("y2", "second")]))
    assert (log.y.tolist(), log.u.tolist()) == ([[0.5, 3], [0.25, 5]], [[4, 1], [6, 2]])
    for mapping, message in [(("y2", "3"), "both the time"), (("second", "y2"), "comes first")]:
        with pytest.raises(InputError, match=message):
            read_log(Path("log.csv"), rig, Namespace(map=[mapping]))


@pytest.mark.parametrize(
    ("title", "unit", "value", "notice"),
    [
        ("y1 (MPa)", "bar", 20, "Converting"),
        ("y1 [in]", "mm", 50.8, "Converting"),
        ("y1 (rev)", "deg", 720, "Converting"),
        ("y1 (mN·m)", "N m", 0.002, "Converting"),
        ("y1_mW", "W", 0.002, "Converting"),
        ("y1 (ml/s)", "L/min", 0.12, "Converting"),
        ("y1 (°F)", "K", 256.4833, "Converting"),
        ("y1 (\ufffdm)", "mm", 0.002, "Converting"),
        ("y1 (counts)", "V", 2, "Taking"),
        ("y1 (Lux)", "lux", 2, ""),
    ],
)
def test_a_column_is_brought_to_its_channels_unit(title, unit, value, notice, capsys):
    Path("log.csv").write_text(f"t,y1_in,{title},y2,a1,a2\n0,9,2,0,0,0\n", "utf-8")
    log = read_log(Path("log.csv"), preset_rig("rc", {"sensor.0.unit": unit}))
    assert log.y[0, 0] == pytest.approx(value)
    assert capsys.readouterr().err.partition(" ")[0] == notice


@pytest.mark.parametrize(
    ("header", "step", "message"),
    [("t,y1,y2,a1,a2,x", 100, "--time-unit ms"), ("t,y1,y2,a1,a2,y1", 0.1, "columns 2 and 6")],
)
def test_a_doubtful_log_is_refused(header, step, message):
    Path("log.csv").write_text(f"{header}\n0,1,2,3,4,5\n{step},1,2,3,4,5\n")
    with pytest.raises(InputError, match=message):
        read_log(Path("log.csv"), preset_rig("rc"))


def test_inspect_reports_odd_columns_and_refuses_stray_words(cli):
    text = "id,mode,y (V),t\n1,on,1,0\n1,on,,2\n2,off,-3,0\n"
    about = cli("inspect", "-", "--json", stdin=text)
    assert (about["rows"], about["duration_s"]) == (3, 2)
    assert [(x["name"], x["min"], x["max"]) for x in about["columns"]] == [
        ("id", 1, 2),
        ("y", -3, 1),
    ]
    assert "line 4: the time goes back" in about["warnings"][0]
    assert "line 3: 'y (V)' has no value" in about["warnings"][1]
    assert "line 3" in cli("inspect", "-", stdin=text.replace(",,", ",oops,"), status=2).stderr


@pytest.mark.parametrize(
    ("name", "rows", "duration_s", "columns"),
    [
        ("logs/tclab_mimo_steps.txt", 599, 598.9, 6),
        ("logs/tclab_mimo_excel_noheader.csv", 599, 599, 4),
        ("logs/tclab_step_crcrlf.csv", 901, 900.02, 4),
        ("logs/tclab_sine.csv", 901, 900.01, 4),
        ("logs/pendulum_motor_measured.csv", 1170, 3.8978, 3),
        ("trajectories/udds.csv", 1370, 1369, 3),
        ("trajectories/us06_current.csv", 601, 600, 1),
        ("trajectories/pendulum_swingup.csv", 1000, 8.0886, 3),
        ("trajectories/f1tenth_raceline_semicolon.csv", 783, None, 7),
        ("trajectories/crazyflie_waypoints.csv", 8, 4, 4),
    ],
)
def test_other_peoples_files(shared_data, name, rows, duration_s, columns):
    about = summarise(open_table(shared_data / name, TableOptions()))
    assert (about["rows"], len(about["columns"])) == (rows, columns)
    assert about["duration_s"] == (duration_s and pytest.approx(duration_s, rel=1e-4))
