import gzip
import io
import logging
import sys
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlgen import InputError
from sqlgen.tabular import read_batches, read_table

TYPES = {"town": "text", "value": "number"}
CLEAN = "id,town,value\na,Zürich,1234.5\nb,007,-0.25\nc,,\n"
EXPECTED = {"town": ["Zürich", "007", None], "value": [1234.5, -0.25, None]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def streamed(path, types, **options):
    return pa.concat_tables(batch.typed for batch in read_batches(path, types, **options)).to_pydict()


def whole(path, types, **options):
    return read_table(path, types, **options).select(list(types)).to_pydict()


@pytest.fixture(params=[streamed, whole])
def read(request):
    return request.param


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf_8_sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf_16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf_16_be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces around pipes": CLEAN.replace(",", " | "),
    "Excel's hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "title": "Towns, by value\n\n" + CLEAN,
    "title saved by a spreadsheet": "\ufeffTowns,,\r\n,,\r\n" + CLEAN,
    "title of two lines": '"Towns\nby value",,\n' + CLEAN,
    "comments": "# made by x, y, z\n#\n" + CLEAN + "# end\n",
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "empty spreadsheet rows": CLEAN.replace("\n", "\n,,\n"),
    "empty spreadsheet columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "rows ending in a separator": CLEAN.replace("\n", ",\n").replace("value,", "value"),
    "header in capitals": CLEAN.replace("town,value", " Town ,VALUE"),
    "typographic minus": CLEAN.replace("-", "−"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "German thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "French thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1\u202f234"),
    "write.csv": '"","town","value"\n"1","Zürich",1234.5\n"2","007",-0.25\n"3",NA,NA\n',
    "write.table": '"town"\t"value"\n"1"\t"Zürich"\t1234.5\n"2"\t"007"\t-0.25\n"3"\tNA\tNA\n',
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces except before quotes": CLEAN.replace(",", ", ").replace(" 007", '"007"'),
    "readr": CLEAN.replace("c,,", "c,NA,NA"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_reads_the_same_however_it_was_saved(saved, read, content):
    assert read(saved(content), TYPES) == EXPECTED


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_header_is_found_without_knowing_its_names(saved, content):
    table = read_table(saved(content))
    assert [column.to_pylist() for column in table.columns[-2:]] == list(EXPECTED.values())


REFUSED = {
    "id,twon,value\na,b,1\n": "no column 'town'. Did you mean 'twon'",
    "town,value,value\na,1,2\n": "columns 2 and 3 are each called 'value'",
    "town,value\na,1\nb,abc\n": "data.csv, data row 2, column 'value': 'abc' is not a number",
    "town,value\na,12%\n": "'12%' is not a number",
    "town,value\na,0x10\n": "'0x10' is not a number",
    "town,value\na,TRUE\n": "type: boolean",
    'town,value\na,"1,234"\n': "could be 1.234 or 1234.*decimal=",
    'town,value,codes\na,"1,234","1,2"\n': "could be 1.234 or 1234",
    'town,value\n"0,5","1,234"\n': "could be 1.234 or 1234",
    "town\tvalue\tcodes\na\t1.234\t10,12\n": "could be 1.234 or 1234",
    "town;value;codes\na;1.234;1,2\n": "could be 1.234 or 1234",
    "town;value;version\na;1,234;2.1\n": "could be 1.234 or 1234",
    'town,value,codes\na,1.234,"1,2"\n': "could be 1.234 or 1234",
    "town;value\na;1.234\n": "could be 1.234 or 1234",
    "town;value\na;1,5\nb;2.5\n": "row 2.*'2.5'",
    "town,value\na,1\nb\nc,3\n": "has 2 cells, but this line has 1: 'b'",
    "town,value\na,1,5\nb,2,5\n": "has 2 cells, but this line has 3: 'a,1,5'",
    'value,town\n1,a\n2,"b\n3,c\n': "quote",
    'value,town\n1,a\n2,"b\n3,"c"\n4,d\n': "quote",
    "": "empty",
    "\0\1\2": "not text",
    "PK\3\4 cut short": "workbook",
    "PAR1\x15\0 cut short": "cannot be read",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items())
def test_what_cannot_be_read_is_refused_with_its_cause(saved, read, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content), TYPES)


def test_a_missing_file_and_a_folder_are_refused(tmp_path, read):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "none.csv", TYPES)
    with pytest.raises(InputError, match="Is a directory"):
        read(tmp_path, TYPES)


@pytest.mark.parametrize(
    ("content", "decimal", "values"),
    [
        ("town;value\na;1,234\n", ",", [1.234]),
        ("town;value\na;1,234\n", ".", [1234]),
        ("town;value\na;1.234\n", ",", [1234]),
        ("town;value\na;1.234\nb;0,5\n", None, [1234, 0.5]),
        ("town;value\na;1.234\nb;1.234.567\n", None, [1234, 1234567]),
        ("town;value;other\na;1.234;0,5\n", None, [1234]),
        ('town,value,other\na,"1,234",0.5\n', None, [1234]),
        ('town,value,other,codes\na,"1,234",0.5,"1,2"\n', None, [1234]),
        ("town,value\na,1.234\n", None, [1.234]),
        ("town\tvalue\na\t1.234\n", None, [1.234]),
        ("value\n1,5\n2,5\n", None, [1.5, 2.5]),
    ],
)
def test_the_decimal_mark(saved, read, content, decimal, values):
    assert read(saved(content), {"value": "number"}, decimal=decimal) == {"value": values}


def test_a_column_that_is_read_as_a_number_settles_the_mark_of_another(saved, read):
    assert read(saved('x,y\n"1,234","0,5"\n'), {"x": "number", "y": "number"}) == {"x": [1.234], "y": [0.5]}


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("number", ["", "NA", "NaN", "NULL", "N/A", "#N/A", '""', "na"], [None] * 8),
        ("number", ["1", "nan", "-Inf"], [1, None, float("-inf")]),
        ("number", [" 1 ", "+.5", "2E−3", '"7"', "0.1"], [1, 0.5, 0.002, 7, 0.1]),
        ("integer", ["6", "6.0", "+7", "", "9007199254740993"], [6, 6, 7, None, 2**53 + 1]),
        ("integer", ["1e+05"], [100_000]),
        (
            "boolean",
            ["TRUE", "f", "Yes", "no", "1", "0", "NA"],
            [True, False, True, False, True, False, None],
        ),
        ("text", ["007", "", '""', " a", '"x\ny"', '5"'], ["007", None, "", " a", "x\ny", '5"']),
    ],
)
def test_cells_in_a_file_of_one_column(saved, read, kind, cells, values):
    assert read(saved("\n".join(["x", *cells, ""])), {"x": kind}) == {"x": values}


@pytest.mark.parametrize(("kind", "cell"), [("integer", "6.5"), ("integer", "9" * 20), ("boolean", "2")])
def test_a_cell_of_the_wrong_type_is_refused(saved, read, kind, cell):
    with pytest.raises(InputError, match=f"row 2, column 'x': '{cell}'"):
        read(saved(f"x\n1\n{cell}\n"), {"x": kind})


@pytest.mark.parametrize(
    ("content", "levels", "values"),
    [
        ("c,x\nNA,1\nDE,2\n", ["NA", "DE"], ["NA", "DE"]),
        ("c,x\nNA,NA\nDE,2\n", ["NA", "DE"], ["NA", "DE"]),
        ('c,x\nNA,1\n"NA",2\nnull,3\n', ["DE", "null"], [None, "NA", "null"]),
        ('"c","x"\nNA,1\n"NA",2\n"DE",3\n', ["NA", "DE"], [None, "NA", "DE"]),
        ("c,x\nNA,1\nDE,\nFR,2\n", None, ["NA", "DE", "FR"]),
        ('"c","x"\nNA,1\n"NA",2\n"DE",3\n', None, [None, "NA", "DE"]),
        ('c,x\nNA,1\n"NA",NA\nDE,3\n', None, [None, "NA", "DE"]),
    ],
)
def test_na_is_namibia_or_missing(saved, read, content, levels, values):
    assert read(saved(content), {"c": "text"}, levels=levels and {"c": levels}) == {"c": values}


def test_spaces_stay_where_they_belong_to_the_value(saved, read):
    assert read(saved("x,c\n1, a\n2, b\n"), {"c": "text"}) == {"c": [" a", " b"]}
    assert read(saved("x, c\n1, a\n2, b\n"), {"c": "text"}, levels={"c": [" a", "b"]}) == {"c": [" a", "b"]}


def test_reading_na_without_levels_is_noted(saved, caplog):
    caplog.set_level(logging.INFO, "sqlgen")
    read_table(saved("c,x\nNA,1\nDE,2\n"))
    read_table(saved("c,x\nNA,NA\nDE,2\n"))
    assert ["as text" in caplog.messages[0], "as missing" in caplog.messages[1]] == [True, True]


def test_a_row_of_separators_is_a_record_unless_records_have_labels(saved, read):
    assert read(saved("town,value\na,1\n,\n"), TYPES) == {"town": ["a", None], "value": [1, None]}
    assert read(saved("id,town,value\n1,a,1\n,,\n"), TYPES) == {"town": ["a"], "value": [1]}


@pytest.mark.parametrize("content", ["town,value", "town,value\n", "Title\ntown,value\r\n"])
def test_a_header_alone_gives_no_rows(saved, read, content):
    assert read(saved(content), TYPES) == {"town": [], "value": []}


def test_types_are_inferred_from_every_row_and_lose_nothing(saved):
    header = "count,late,zip,word,flag,answer,long,empty,count\n"
    rows = "1,1,10,1,TRUE,Yes,1,,x\n" * 2000 + f"NA,1.5,007,x,false,No,{'9' * 20},,y\n"
    table = read_table(saved(header + rows))
    assert table.slice(2000).to_pylist() == [
        {"count": None, "late": 1.5, "zip": "007", "word": "x", "flag": False, "answer": "No"}
        | {"long": "9" * 20, "empty": None, "count (2)": "y"}
    ]
    assert table["count"].type == pa.int64()


def test_an_ambiguous_column_that_nobody_asked_for_stays_text(saved, caplog):
    assert read_table(saved("a;b\n1,234;x\n"))["a"].to_pylist() == ["1,234"]
    assert "could be 1.234 or 1234" in caplog.text


LONG = "town,value\n" + f"{'x' * 90},0.5\n" * 50_000


def test_a_large_file_comes_in_batches_and_its_encoding_may_show_late(saved):
    batches = list(read_batches(saved((LONG + "Orléans,2\n").encode("cp1252")), TYPES))
    assert len(batches) > 1
    assert 0 < batches[0].done < batches[-1].done == 1
    assert sum(len(batch.raw) for batch in batches) == 50_001
    assert batches[-1].typed["town"][-1].as_py() == "Orléans"


def test_a_late_cell_is_held_to_the_decimal_mark_of_earlier_batches(saved, read):
    with pytest.raises(InputError, match="row 50001, column 'value': '1,5'"):
        read(saved(LONG + 'a,"1,5"\n'), TYPES)


def test_raw_cells_are_left_as_they_were(saved):
    (batch,) = read_batches(saved(',Value,x,x\n1,1.50,007,NA\n2,NA,"",\n'), {"value": "number"})
    assert batch.raw.column_names == ["", "Value", "x", "x"]
    assert [c.to_pylist() for c in batch.raw.columns] == [
        ["1", "2"],
        ["1.50", "NA"],
        ["007", ""],
        ["NA", None],
    ]


def test_odd_paths_compression_and_standard_input(saved, read, monkeypatch):
    saved("other\n1\n", "a1.csv")
    assert read(saved(CLEAN, "a[1]*'\".csv"), TYPES) == EXPECTED
    assert read(saved(gzip.compress(CLEAN.encode()), "a.csv.gz"), TYPES) == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf_16"))))
    assert read("-", TYPES) == EXPECTED


def test_parquet(tmp_path, read):
    path = tmp_path / "data"
    columns = {
        "town": pa.array(["NA", ""]).dictionary_encode(),
        "value": [float("nan"), 0.1],
        "money": [Decimal("1.234"), None],
        "level": [6.0, None],
        "code": [7, 8],
        "flag": [1, 0],
    }
    pq.write_table(pa.table(columns), path)
    types = TYPES | {"money": "number", "level": "integer", "code": "text", "flag": "boolean"}
    assert read(path, types, levels={"town": ["DE"]}) == {
        "town": ["NA", ""],
        "value": [None, 0.1],
        "money": [1.234, None],
        "level": [6, None],
        "code": ["7", "8"],
        "flag": [True, False],
    }
    pq.write_table(pa.table(columns).slice(0, 0), path)
    assert read(path, TYPES) == {"town": [], "value": []}


def test_parquet_keeps_its_own_types(tmp_path):
    columns = {"a": ["1"], "b": pa.array([1], pa.int8()), "c": [date(2020, 1, 2)], "d": [[1, 2]], "e": [True]}
    pq.write_table(pa.table(columns), path := tmp_path / "data.parquet")
    assert read_table(path).to_pylist() == [{"a": "1", "b": 1, "c": date(2020, 1, 2), "d": "[1, 2]", "e": True}]


@pytest.mark.parametrize("kind", ["number", "text"])
def test_reals_and_booleans_reach_the_scorer_as_they_are_stored(tmp_path, kind):
    table = pa.table({"ltv": pa.array([0.6], pa.float32()), "flag": [True]})
    pq.write_table(table, path := tmp_path / "data.parquet")
    (batch,) = read_batches(path, {"ltv": kind, "flag": kind})
    assert batch.typed == table


@pytest.mark.parametrize(
    ("levels", "cells", "values"),
    [
        (["True", "False", "(unseen)"], ["TRUE", "false", "1", "maybe"], ["True", "False", "True", "maybe"]),
        (["4.0", "0.5"], ["4", "4,0", "0.50", "04", "5"], ["4.0", "4.0", "0.5", "04", "5"]),
        (["0", "1"], ["1.0", "FALSE"], ["1", "0"]),
        (["007", "8"], ["7", "8.0"], ["7", "8.0"]),
        (["1.1", "1.10"], ["1.10", "1.100"], ["1.10", "1.100"]),
    ],
)
def test_levels_that_plainly_spell_values_match_other_spellings(saved, levels, cells, values):
    path = saved("".join(f"{cell};x\n" for cell in ["c", *cells]))
    assert streamed(path, {"c": "text"}, levels={"c": levels}) == {"c": values}


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-12-31"),
        ("2024/2/1", "20241231"),
        ("2024-02-01 00:00:00", "2024-12-31T23:59:59.5+05:30"),
        ("01/02/2024", "31/12/2024"),
        ("2/1/2024 9:30 AM", "12/31/2024 0:00"),
        ("1.2.2024", "31.12.2024"),
        ("01FEB2024", "31DEC2024:10:00:00"),
        ("1-Feb-2024", "31st December 2024"),
        ("Feb 1, 2024", "Tuesday, December 31, 2024"),
    ],
)
def test_dates(saved, read, cells):
    path = saved("".join(f"{cell};1\n" for cell in ["day", *cells, "NA"]))
    assert read(path, {"day": "date"}) == {"day": [date(2024, 2, 1), date(2024, 12, 31), None]}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("01/01/2024 01/02/2024", "row 2, column 'day': '01/02/2024' could be 2 January 2024 or 1 February 2024"),
        ("13/01/2024 01/13/2024", "'01/13/2024' does not put the day first"),
        ("2024-02-30", "not a date"),
        ("31/12/24", "not a date"),
        ("45292", "not a date"),
    ],
)
def test_a_date_that_is_not_clear_is_refused(saved, read, cells, message):
    with pytest.raises(InputError, match=message):
        read(saved("\n".join(["day", *cells.split()])), {"day": "date"})


def test_the_dates_of_parquet_and_of_a_workbook(tmp_path, read):
    days = [datetime(2024, 2, 1, 9, 30), datetime(1969, 12, 31, 23)]
    pq.write_table(pa.table({"day": days}), tmp_path / "data.parquet")
    book = openpyxl.Workbook()
    for cell in ["day", *days]:
        book.active.append([cell])
    book.save(tmp_path / "data.xlsx")
    for name in ("data.parquet", "data.xlsx"):
        assert read(tmp_path / name, {"day": "date"}) == {"day": [day.date() for day in days]}


def test_a_workbook(tmp_path, read):
    book = openpyxl.Workbook()
    for row in [["Towns"], [], ["id", "town", "value"], [1, "Zürich", 1234.5], [2, "007", -0.25], [], [3]]:
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert read(tmp_path / "data.xlsx", TYPES) == EXPECTED


def test_a_column_that_only_begins_as_numbers_is_text(tmp_path):
    (tmp_path / "long.csv").write_text("a,b,note\n" + f"1.50,2.50,{'x' * 500}\n" * 20_000 + "oops,3,x\n")
    table = read_table(tmp_path / "long.csv")
    assert table["a"].unique().to_pylist() == ["1.50", "oops"]
    assert table["b"].unique().to_pylist() == [2.5, 3]


def test_a_decimal_mark_is_only_for_a_workbooks_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["stored", "typed"], [1.234, "1,234"], [2.5, 0.125]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    table = read_table(tmp_path / "data.xlsx", decimal=",")
    assert table.to_pydict() == {"stored": [1.234, 2.5], "typed": [1.234, 0.125]}


def test_a_decimal_mark_is_a_point_or_a_comma(tmp_path):
    (tmp_path / "data.csv").write_text("x\n1;5\n")
    with pytest.raises(InputError, match="a point or a comma"):
        read_table(tmp_path / "data.csv", decimal=";")
