"""Delimited files. Every test runs on whole files, and on files cut into pieces."""

import numpy as np
import pytest

from derive.errors import InputError
from derive.workbench.tables import ReadOptions, pieces, read_table

X, Y = [0.5, 1.25, 3.0], [1200.5, -2.0, 7.0]
BODY = "0.5,1200.5\n1.25,-2\n3,7\n"


@pytest.fixture(params=["whole", "pieces"])
def read(request, tmp_path, monkeypatch):
    def read(content, **options):
        if request.param == "pieces":
            monkeypatch.setattr(pieces, "PIECE", 1 + len(content) // 8)
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


def numbers(table):
    return {c.name: c.numbers().tolist() for c in table.columns if c.kind != "text"}


SAME = {
    "clean": "x,y\n" + BODY,
    "byte-order mark": "\ufeffx,y\n" + BODY,
    "windows lines": ("Title\n\nx,y\n" + BODY).replace("\n", "\r\n"),
    "old mac lines": ("Title\n\nx,y\n" + BODY).replace("\n", "\r"),
    "tabs": ("x,y\n" + BODY).replace(",", "\t"),
    "aligned": "  x \t y\n  0.5  1200.5\n 1.25    -2 \n3 7\n",
    "decimal commas": "x;y\n0,5;1200,5\n1,25;-2\n3;7\n",
    "thousands points": "x;y\n0,5;1.200,5\n1,25;-2\n3;7\n",
    "thousands spaces": "x;y\n0,5;1\u00a0200,5\n1,25;−2\n3;７\n",
    "thousands commas": 'x,y\n0.5,"1,200.5"\n1.25,-2\n3,7\n',
    "quoted decimal commas": 'x,y\n"0,5","1200,5"\n"1,25",-2\n3,7\n',
    "padded title": "Results,\n,\nx,y\n" + BODY,
    "title with commas": "Results, lab A, 2024\nx,y\n" + BODY,
    "title of two lines": '"Results\nof May"\nx,y\n' + BODY,
    "details": "Operator,Kim\nSamples,96\n\nx,y\n" + BODY,
    "comments": "# by Kim, May\nx,y\n0.5,1200.5\n# at 3, 4\n1.25,-2\n3,7\n",
    "units": "x,y\n(mg),(s)\n" + BODY,
    "empty rows": "\nx,y\n\n0.5,1200.5\n,\n1.25,-2\n\n3,7\n,\n",
    "spaces": " x , y \n0.5, 1200.5\n \n1.25 ,-2\n3,7",
    "trailing separators": ("x,y\n" + BODY).replace("\n", ",\n"),
    "trailing separators in data": "x,y\n" + BODY.replace("\n", ",\n"),
    "repeated header": "x,y\n0.5,1200.5\n\nPart two,\nx,y\n1.25,-2\n3,7\n",
    "footnote": "x,y\n" + BODY + "Source: our lab\n",
    "totals": "id,x,y\na,0.5,1200.5\nb,1.25,-2\nc,3,7\nTotal,4.75,1205.5\n",
    "declared delimiter": "sep=;\nx;y\n0,5;1200,5\n1,25;-2\n3;7\n",
    "spaces before quotes": '"x", "y"\n' + BODY.replace(",", ", "),
    "inches": 'x,y,z\n0.5,1200.5,5" pipe\n1.25,-2,a\n3,7,"b ""c"", d"\n',
    "trailing separator in one row": "x,y\n0.5,1200.5\n1.25,-2,\n3,7\n",
    "control codes": "\x1b[32mx\x1b[0m,y\x07\n" + BODY,
    "row numbers of R": "rownames,x,y\n1,0.5,1200.5\n2,1.25,-2\n3,3,7\n",
    "pandas index": ",x,y\n0,0.5,1200.5\n1,1.25,-2\n2,3,7\n",
    "quoted text": 'x,y,z\n0.5,1200.5,"a,\nb"\n1.25,-2,c;d\n3,7, "e"\n',
}


@pytest.mark.parametrize("form", SAME)
def test_ordinary_forms_give_the_clean_result(read, form):
    table = read(SAME[form])
    assert numbers(table) == {"x": X, "y": Y}
    assert table.has_header and table.rows == 3


@pytest.mark.parametrize(
    "content",
    [BODY, "0,5;1200,5\n1,25;-2\n3;7\n", "Results\n\n" + BODY, "# a note\n" + BODY],
)
def test_a_file_without_a_header_keeps_its_first_row(read, content):
    table = read(content)
    assert numbers(table) == {"0": X, "1": Y}
    assert not table.has_header


def test_small_tables_are_not_mistaken_for_headers_or_totals(read):
    assert read("0,1\n1,3\n2,5\n").rows == 3
    assert read("x,y\n0,0\n1,2\n2,4\n3,6\n").rows == 4
    assert numbers(read("body mass\n1.5\n")) == {"body mass": [1.5]}


def test_a_header_written_by_numpy_is_found(read):
    table = read("# made in May\n# x y\n" + BODY.replace(",", " "))
    assert numbers(table) == {"x": X, "y": Y}
    assert read("# x,y\n" + BODY)["x"].numbers().tolist() == X


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("padded title", "line 1 (above the table): 'Results'"),
        ("units", "line 2 (units"),
        ("repeated header", "lines 4, 5"),
        ("totals", "last 1 row"),
        ("pandas index", "first column"),
    ],
)
def test_whatever_is_skipped_is_noted(read, form, note):
    assert note in " ".join(read(SAME[form]).notes)


AMBIGUOUS = [
    ("1,abc\n2,3\n4,5\n", "line 1.*--no-header", {"header": True}, [3, 5]),
    ("0,1,2\n.5,.6,.7\n", "line 1.*--header", {"header": False}, [2, 0.7]),
    ("id,2019,2020\na,1,2\n", "line 1.*--header", {"header": True}, [2]),
    ("Results\n1,2\n3,4\n", "line 1.*--skip 1", {"skip": 1}, [2, 4]),
    ("Lab,Kim\nx,y\n1,2\n", "--skip 0.*--skip 1", {"skip": 1}, [2]),
    ("x,y\nmg,s\n1,2\n", "--skip 0.*--skip 1", {"skip": 0}, [2]),
    ("x;y\n1;7\n2;1.234\n", "line 3.*--decimal", {"decimal": ","}, [7, 1234]),
    ("x;y\n1;7\n2;1.234\n", "line 3.*--decimal", {"decimal": "."}, [7, 1.234]),
    ("x\ty\n1\t1,234\n", "line 2.*--decimal", {"decimal": "."}, [1234]),
    ("y\n0,5\n1,5\n", "line 1.*--delimiter", {"delimiter": ";"}, [0.5, 1.5]),
    ("x,y\n1,2\n3,4\nMean,3\n", "line 4.*--footer 1", {"footer": 1}, [2, 4]),
    ("1,1\n1,1\n1,1\n1,2\n4,5\n", "line 5.*--footer 0", {"footer": 0}, [1, 1, 1, 2, 5]),
    ("x,y\n1,2\n3,n.d.\n", "line 3.*--missing", {"missing": ["n.d."]}, [2, np.nan]),
    ("체중,y\n1,2\n".encode("cp949"), "line 1.*--encoding", {"encoding": "cp949"}, [2]),
    ("x,y\n1,2\n".encode("utf-16"), "line 1.*--encoding", {"encoding": "utf-16"}, [2]),
]


@pytest.mark.parametrize(("content", "message", "options", "last"), AMBIGUOUS)
def test_an_ambiguity_names_the_flag_that_settles_it(
    read, content, message, options, last
):
    with pytest.raises(InputError, match=message):
        read(content).columns[-1].numbers()
    np.testing.assert_array_equal(read(content, **options).columns[-1].numbers(), last)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows of data"),
        ("1," * 200_001, "200,000 are read at most"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "line 3 .* has 2 field"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 .* has 3 field"),
        ("x,y\n1,2,3\n4,5,6\n", "line 2 .* has 3 field"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3 has a quote"),
        ('x,y\n1,"a\nb"\n2,"b\n3,"c"\n', "line 4 has a quote"),
        ('"x,y"\n"0.5,1.5"\n"2,3"\n', "each row is one field in quotes"),
        (b"x,y\n" + b"1,a\n" * 9000 + b"2,\xe9\n", "line 9002 is not utf-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_broken_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_quote_left_open_below_the_head_loses_no_rows(read):
    with pytest.raises(InputError, match="line 9002 has a quote"):
        read("x,y\n" + "1,a\n" * 9000 + '2,"b\n3,c\n')


@pytest.mark.parametrize(
    "options",
    [{"encoding": "hex"}, {"delimiter": "ab"}, {"decimal": ";"}, {"skip": -1}],
)
def test_a_bad_option_is_refused_by_its_flag(read, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        read(SAME["clean"], **options)


@pytest.mark.parametrize(
    "stray", ["abc", "#DIV/0!", "1_0", "0x1F", "10²", "1,5", "inf"]
)
@pytest.mark.parametrize("row", [0, 6000])
def test_a_stray_cell_leaves_the_column_numeric_and_unusable(read, stray, row):
    lines = ["1.5;2.5"] * 6001
    lines[row] = f"1.5;{stray}"
    table = read("x;y\n" + "\n".join(lines))
    assert table.rows == 6001 and table["x"].numbers().sum() == 1.5 * 6001
    assert table["y"].kind == "number" and not table["y"].missing.any()
    with pytest.raises(InputError, match=f"line {row + 2}, column y"):
        table["y"].numbers()


def test_a_point_among_decimal_commas_is_refused(read):
    with pytest.raises(InputError, match="line 6002, column y: '1.5'.*--decimal"):
        read("x;y\n" + "0,5;1,5\n" * 6000 + "0,5;1.5\n")["y"].numbers()


@pytest.mark.parametrize(
    "cells", [("5%", "7%", "9%"), ("$1", "$2", "$3"), ("1", "nd", "nd")]
)
def test_numbers_with_signs_or_many_strays_do_not_pass_for_text(read, cells):
    table = read("x,y\n" + "".join(f"1.5,{cell}\n" for cell in cells))
    assert table["y"].kind == "number"


def test_missing_values_keep_their_row_and_line(read):
    table = read("Title\n\nx,y\n1,2\n\n,\nNA,NA\n3,-999.0\n4,\n", missing=["-999"])
    assert table["y"].missing.tolist() == [False, True, True, True]
    assert [table.where(row)[-6:] for row in (0, 1, 3)] == [
        "line 4",
        "line 7",
        "line 9",
    ]


def test_text_columns_give_labels(read):
    table = read("x,y,day\n1,+,2024-01-02\n2, - ,2024-01-03\n3,NA,2024-01-04\n")
    assert [column.kind for column in table.columns] == ["number", "text", "text"]
    assert table["y"].labels().tolist() == ["+", "-", ""]
    assert table["y"].missing.tolist() == [False, False, True]
    assert table["x"].labels().tolist() == ["1", "2", "3"]


def test_two_spellings_of_a_label_are_not_two_classes(read):
    with pytest.raises(InputError, match="line 2, column y: 'Yes' is almost .*'yes'"):
        read("x,y\n1,Yes\n2,yes\n3,no\n4,yes\n")["y"].labels()


def test_names_match_up_to_case_spaces_and_unicode_form(read):
    table = read("Body Mass ,\u1112\u1161\u11ab,\u00b5,t,T,a b,A_B\n1,2,3,4,5,6,7\n")
    found = [table[name].values[0] for name in ("body_mass", "한", "\u03bc", "t", "T")]
    assert found == [1, 2, 3, 4, 5]
    assert table.find("z") is None
    with pytest.raises(InputError, match="no column 'z'.*Body Mass"):
        table["z"]
    with pytest.raises(InputError, match="'a b' and 'A_B'"):
        table["ab"]


def test_numbers_round_trip_exactly(read):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-320, 308, 2000)
    table = read("x\n" + "\n".join(map(repr, values.tolist())))
    np.testing.assert_array_equal(table["x"].numbers(), values)


def test_a_first_row_of_missing_values_is_not_a_title(read):
    table = read("Results\n?,?,a\n1,2,b\n3,4,c\n")
    assert table["0"].missing.tolist() == [True, False, False]


def test_a_decimal_comma_that_is_only_presumed_is_noted(read):
    table = read("x;y\n1;2,125\n")
    assert table["y"].numbers().tolist() == [2.125]
    assert "--decimal" in table.notes[0]
    assert not read("x;y\n1;2\n").notes


@pytest.mark.parametrize(
    "below",
    ["N,5,5\nMean,3,6\nSD,1.6,3.4\nMin,1,2\nMax,5,11\n", "Avg.,3,7\n", ",3,6\n"],
)
def test_statistics_below_the_data_are_not_taken_for_data(read, below):
    content = "id,x,y\na,1,2\nb,2,4\nc,3,5\nd,4,8\ne,5,11\n" + below
    with pytest.raises(InputError, match=f"line 7.*--footer {len(below.split())} "):
        read(content)


def test_names_that_resemble_statistics_are_data(read):
    assert read("state,y\nRI,1\nSC,5\nSD,2\n").rows == 3
    assert read("grade,y\n" + "good,1\n" * 3 + "average,2\n" * 5).rows == 8


def test_results_beside_the_first_rows_do_not_hide_the_header(read):
    table = read("x,y,,,\n0.5,1200.5,,slope,2\n1.25,-2,,,\n3,7,,,\n")
    assert table["y"].numbers().tolist() == Y


@pytest.mark.parametrize("mark", ".,")
def test_a_cell_has_one_reading_whatever_stands_beside_it(read, mark):
    spellings = "-nan +NaN -nan(ind) inf -Infinity 1e400 1e-400 +1 1. .5 -0 1E5 007 1_0"
    for cell in [*spellings.split(), "0x1F", "1e", "1d5", "true", "12:30", " 2 ", "-"]:
        body = f"x;y\n1;{cell}\n2;0.5\n".replace(".", mark)
        alone = read(body + "3;4\n", decimal=mark)["y"]
        among = read(body + "3;word\n", decimal=mark)["y"]
        np.testing.assert_array_equal(alone.values[0], among.values[0])
        assert alone.missing[0] == among.missing[0], cell
    assert read("x,y\n1,2\n3,-nan\n")["y"].missing.tolist() == [False, True]


@pytest.mark.parametrize(
    "cells", [("<25", "25-29", "30-35", ">35"), ("<65", "65+", "<65", "65+")]
)
def test_bands_are_labels(read, cells):
    column = read("x,age\n" + "".join(f"1.5,{cell}\n" for cell in cells))["age"]
    assert (column.kind, tuple(column.labels())) == ("text", cells)
    assert read("x,y\n1,<0.1\n2,<0.1\n3,0.4\n")["y"].kind == "number"


def test_labels_keep_their_digits(read):
    long = [str(2**60 + i) for i in range(30)]
    codes = [f"{i:03}" for i in range(29)] + ["A1"]
    rows = "".join(f"{a},{b},1.5\n" for a, b in zip(long, codes, strict=True))
    table = read("user,code,y\n" + rows + ",,\n")
    assert table["user"].labels().tolist() == long
    assert table["code"].labels().tolist() == codes


def test_lines_are_counted_past_a_field_of_several(read):
    table = read('x,y\n1,"a\n\n2,b"\n' + "3,c\n" * 9)
    assert table["x"].numbers().tolist() == [1] + [3] * 9
    assert table["y"].labels()[0] == "a 2,b"
    assert table.where(1).endswith("line 5")
