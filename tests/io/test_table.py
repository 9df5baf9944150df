import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import jsurr as js

CLEAN = "load,area,sag\n1.5,20,0.25\n-2,3e-2,1\n4,5.125,2\n"
X, Y = [[1.5, 20], [-2, 0.03], [4, 5.125]], [[0.25], [1], [2]]
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return js.read_table(path, **options)

    return read


def with_first_column(name, cells):
    return "".join(f"{c},{line}\n" for c, line in zip([name, *cells], CLEAN.split(), strict=True))


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADER + '\n"1,5",20,"0,25"\n-2,3e-2,1\n4,"5,125",2\n',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "titles": "Beam runs of 3 March\nRuns,3,\n,,\n" + CLEAN,
    "units": HEADER + "\n[kN],(m2),-\n" + BODY,
    "bare units": HEADER + "\nkN,m^2,mm\n" + BODY,
    "units with blanks": HEADER + "\nkN,,\n" + BODY,
    "commented units": ("# " + HEADER + "\n# kN m2 mm\n" + BODY).replace(",", " "),
    "a footer": CLEAN + "\nMade by the solver\n",
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "a note of two lines": with_first_column("Note", ['"first\nsecond, third"', "", ""]),
    "an empty column": with_first_column("spare", ["", "", ""]),
    "a constant status": with_first_column("status", "000"),
    "tabs, spaced labels and an empty last column": (
        with_first_column("Name", ["DP 0", "DP 1", "DP 2"])
        .replace("\n", ",\n")
        .replace("sag,", "sag,Note")
        .replace(",", "\t")
    ),
    "aligned, spaced labels": with_first_column("Case name", ["DP 0", "DP 1", "DP 2"]).replace(
        ",", "   "
    ),
    "R's write.table": '"load" "area" "sag"\n"1" 1.5 20 0.25\n"2" -2 0.03 1\n"3" 4 5.125 2\n',
    **{
        f"a counter called {name}": with_first_column(name, "123")
        for name in (
            "step",
            "Design",
            "Iteration",
            "Trial",
            "#",
            "iter_no",
            "%mcmc_id",
            "...1",
            "JobID",
        )
    },
    "means below an empty row": CLEAN + "\n1.17,8.385,1.083\n",
    "means and a sum below an empty row": CLEAN + "\n1.17,8.39E+00,3.25\n",
    "sums right below": CLEAN + "3.5,25.155,3.25\n",
    "labelled statistics": with_first_column("run", "123") + "Min,-2,0.03,0.25\nMax,4,20,2\n",
    "the output's mean alone": CLEAN + "\n,,1.0833\n",
    "comments": "# by, the, solver\n" + CLEAN + "# the end, 3\n",
    "commented header": "# " + CLEAN.replace(",", " "),
    "empty rows and columns": "".join(f",{line},,\n\n,,,,,\n" for line in CLEAN.split()),
    "saved index": with_first_column("", "012"),
    "run numbers": with_first_column("Run No.", "789"),
    "run names": with_first_column("case", "abc"),
    "texts that differ in every run": with_first_column("job", ["wing_a", "wing_b", "wing_c"]),
    "dates": with_first_column("day", ["3.1.2026", "3.1.2026", "4.1.2026"]),
    "dakota": "%eval_id interface " + with_first_column("", ["1 NO_ID"] * 3)[1:].replace(",", " "),
    "remarks": with_first_column("Remarks", ["checked", "", "redo"]),
    "mixed decimal marks": CLEAN.replace(",", ";")
    .replace("0.25", "0,25")
    .replace("5.125", "5.1250"),
    "fortran": CLEAN.replace("3e-2", "3.D-02").replace("-2,", "\N{MINUS SIGN}2,"),
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(read, name):
    table = read(SAME[name])
    assert (table.inputs, table.outputs) == (["load", "area"], ["sag"])
    assert (table.x.tolist(), table.y.tolist()) == (X, Y)


def test_no_header(read):
    table = read(BODY)
    assert (table.inputs, table.outputs, table.x.tolist()) == (["x1", "x2"], ["y"], X)


def test_columns_by_name_in_any_case(read):
    table = read(CLEAN, outputs=["LOAD"], ignore=["Sag"])
    assert (table.inputs, table.y[:, 0].tolist()) == (["area"], [1.5, -2, 4])


def test_a_quantity_with_a_bookkeeping_name_stays(read):
    assert read(with_first_column("Re number", ["2300", "4100", "9000"])).inputs[0] == "Re number"
    assert read(with_first_column("step", ["150", "175", "200"])).inputs[0] == "step"
    assert read(with_first_column("ID", ["25", "32", "40"])).inputs[0] == "ID"
    assert read(with_first_column("run", ["0.25", "0.3", "0.4"])).inputs[0] == "run"


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!", "-nan(ind)", "-1.#IND00"])
def test_failed_runs(read, cell):
    np.testing.assert_array_equal(read(CLEAN.replace("0.25", cell)).y[:, 0], [np.nan, 1, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("5.125", "12 kN"), 'row 4, column "area": "12 kN" is not a number'),
        (CLEAN.replace("1.5,20", "a,b"), 'row 2, column "load": "a" is not a number'),
        (CLEAN.replace("20", ""), 'row 2, column "area": the cell is empty'),
        (CLEAN.replace("0.25", "1e999"), 'row 2, column "sag"'),
        (CLEAN.replace("\n-2,", "\n-2,7,"), "row 3: 4 cells, where the table has 3"),
        (CLEAN.replace("\n-2,", "\n"), "row 3: 2 cells, where the table has 3"),
        (CLEAN.replace("area", "load"), 'repeats the name "load"'),
        (CLEAN.replace("20", '"1,200"'), 'row 2, column "area": "1,200" is ambiguous'),
        ("a;b\n1,200;3\n2,500;4\n", "decimals or thousands"),
        (HEADER + "\nforce,size,drop\n" + BODY, "rows 1 and 2: either could be the header"),
        (with_first_column("steel", "aab"), "too many for a category.*--ignore"),
        (with_first_column("force", ["1 kN", "2 kN", "3 kN"]), "no unit.*--category"),
        (with_first_column("cost", ["$1", "$2", "$3"]), "no unit"),
        (with_first_column("steel", ["a", "", "a"]), 'row 3, column "steel": the cell is empty'),
        ("a b c d\n1 2 3 4\n1 2 3 4\n1 2\n", 'row 4, column "c": the cell is empty'),
        (with_first_column("run", ["1", "2", "Total"]), "looks like a summary"),
        (with_first_column("Note", ["", '"to check', ""]), "row 3: a cell opens a quotation"),
        (with_first_column("Note", ['"', '"', ""]), "row 2: a cell opens a quotation"),
        (CLEAN + "\n" + CLEAN, "row 6: the header of row 1 comes again, as in a log"),
        ("a,y\n1,5,2\n7,5,3\n", "row 1: 2 cells, where the table has 3"),
        ("0,1\n3,4\n5,6\n", "row 1: it could be the columns' numbers or a run"),
        (with_first_column("status", "010"), 'row 3, column "status": "1" may mark a failed'),
        ("a,lap\n1,0:01:30\n2,0:02:00\n", "duration or a time of day. Add --output lap"),
        (CLEAN.replace("0.25", "diverged"), "add --failed diverged"),
        (CLEAN.encode("utf-16-le"), "not a text file"),
        ("a;y\n1,5;1 200,5\n2;1 300\n", 'row 2, column "y": "1 200,5".*thousands separator'),
        ("a,lot\n" + "".join(f"{i * i % 7},{i}\n" for i in range(6)), "lot, counts the rows"),
        (HEADER, "no runs found"),
        ("", "no runs found"),
        ("y\n1\n2\n", "only one column"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
)
def test_errors_name_the_place(read, content, message):
    with pytest.raises(ValueError, match=f"runs.csv.*{message}"):
        read(content)


def test_unknown_column(read):
    with pytest.raises(ValueError, match='Did you mean "area"'):
        read(CLEAN, outputs=["aera"])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("uci/Concrete_Data.csv", (1030, 8)),
        ("uci/Concrete_Data.xls", (1030, 8)),
        ("dakota/dakota_surrogate_import.dat", (100, 8)),
        ("uci/yacht_hydrodynamics.data", (308, 6)),
        ("uci/airfoil_self_noise.dat", (1503, 5)),
        ("dakota/dakota_uq_heat_eq_mlpce_import.hf.dat", (170, 9)),
    ],
)
def test_public_files(data, name, shape):
    assert js.read_table(data / name).x.shape == shape


def test_the_energy_files_agree(data):
    expected = np.loadtxt(data / "uci" / "ENB2012_data.csv", delimiter=",", skiprows=1)
    table = js.read_table(data / "uci" / "ENB2012_data_semicolon_decimalcomma.csv", ["y1", "y2"])
    np.testing.assert_array_equal(np.c_[table.x, table.y], expected)
    table = js.read_table(data / "uci" / "ENB2012_data.xlsx", ["y1", "y2"])
    np.testing.assert_allclose(np.c_[table.x, table.y], expected, atol=0.0041)


RANDOM = np.random.default_rng(0)
MIXED = pd.DataFrame(
    {
        "größe": RANDOM.normal(size=12) * 1e-7,
        "steel grade": ["mild steel", "None", "Tool"] * 4,
        "coat": ["yes", "no"] * 6,
        "max stress": np.where(np.arange(12) % 5 == 1, np.nan, RANDOM.normal(size=12) * 1e9),
    }
)


def with_notes_sheet(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"read me": ["by the solver"]}).to_excel(book, sheet_name="notes", index=False)
        MIXED.to_excel(book, sheet_name="runs", startrow=3, startcol=1, index=False)


SAVERS = {
    "plain.csv": lambda path: MIXED.to_csv(path, index=False),
    "indexed.csv": lambda path: MIXED.to_csv(path, na_rep="NaN"),
    "german.csv": lambda path: MIXED.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "tabs.txt": lambda path: MIXED.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "aligned.txt": lambda path: path.write_text(
        MIXED.to_string(index=False, na_rep="", float_format="{:.17g}".format, col_space=30),
        "utf-8",
    ),
    "errors.xlsx": lambda path: MIXED.to_excel(path, index=False, na_rep="#N/A"),
    "titled.XLSX": with_notes_sheet,
}


@pytest.mark.parametrize("name", [*SAVERS, "a DataFrame"])
def test_categories_and_failed_runs_however_they_are_saved(tmp_path, name):
    if name in SAVERS:
        SAVERS[name](tmp_path / name.lower())
        (tmp_path / name.lower()).rename(tmp_path / name)
    table = js.read_table(tmp_path / name if name in SAVERS else MIXED)
    assert [*table.inputs, *table.outputs] == list(MIXED)
    assert table.levels == [(), ("mild steel", "None", "Tool"), ("no", "yes")]
    # A workbook keeps 16 digits.
    expected = np.c_[MIXED["größe"], [0, 1, 2] * 4, [1, 0] * 6, MIXED["max stress"]]
    np.testing.assert_allclose(
        np.c_[table.x, table.y], expected, rtol=1e-15 * ("xls" in name.lower())
    )
    assert "steel grade is a category: mild steel, None, Tool." in table.remarks


def test_a_choice_of_sheet(tmp_path):
    path = tmp_path / "runs.xlsx"
    with pd.ExcelWriter(path) as book:
        MIXED.to_excel(book, sheet_name="First")
        pd.read_csv(io.StringIO(CLEAN.replace("20", "x"))).to_excel(book, sheet_name="Second")
    with pytest.raises(ValueError, match=r"First, Second all hold numbers.*--sheet"):
        js.read_table(path)
    with pytest.raises(ValueError, match='sheet "Second", row 2, column "area": "x"'):
        js.read_table(path, sheet="second")
    assert len(js.read_table(path, sheet="first").x) == 12
    path.write_text(CLEAN)
    with pytest.raises(ValueError, match="not a readable workbook"):
        js.read_table(path)


def test_numbers_are_a_category_only_if_the_user_says_so(read):
    content = with_first_column("alloy", ["7075", "6061", "7075.0"])
    assert read(content).levels[0] == ()
    assert read(content, categories="ALLOY").x[:, 0].tolist() == [1, 0, 1]


def test_other_outputs_do_not_become_inputs_unsaid(read):
    assert read("a response_fn_1 response_fn_2\n1 2 3\n").inputs == ["a"]
    assert "other responses: y1" in read("a,y1,y2\n1,2,3\n4,5,6\n").remarks[0]
    assert read("x1,y1,x2,y2\n1,2,3,4\n4,5,6,8\n").inputs == ["x1", "y1", "x2"]
    assert read("y1,y2,y3\n1,2,3\n4,5,6\n").inputs == ["y1", "y2"]


def test_a_blank_among_spaces_is_a_failed_run_only_if_no_other_cell_could_be_missing(read):
    content = "a b c d\n1 2 3 4\n1 2 3 4\n5 6 7\n"
    assert np.isnan(read(content).y[2, 0])
    with pytest.raises(ValueError, match="row 4: 3 cells"):
        read(content, outputs=["c", "d"])


@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
@pytest.mark.parametrize("index", [False, True])
def test_the_numbers_that_pandas_puts_above_an_array_are_a_header(tmp_path, name, index):
    frame = pd.DataFrame(np.c_[X, Y])
    (frame.to_csv if name == "runs.csv" else frame.to_excel)(tmp_path / name, index=index)
    table = js.read_table(tmp_path / name)
    assert (table.inputs, table.x.tolist(), table.y.tolist()) == (["0", "1"], X, Y)


@pytest.mark.parametrize("header", ["load,area,0.5", "0,1,y", "%Cr,%Ni,y"])
def test_names_are_read_as_written(read, header):
    table = read(f"{header}\n{BODY}")
    assert (table.inputs + table.outputs, table.x.tolist()) == (header.split(","), X)


def test_any_other_column_that_counts_the_rows_gets_a_remark(read):
    table = read("lot,a,y\n" + "".join(f"{101 + i},{i * i % 7},{i**3}\n" for i in range(6)))
    assert (table.inputs, "count the rows: lot" in table.remarks[0]) == (["lot", "a"], True)
    assert read(with_first_column("step", "123"), inputs="step").inputs[0] == "step"


def test_a_summary_is_said_to_be_skipped_but_a_designs_centre_and_corner_are_runs(read):
    assert "not a run: row 6" in read(SAME["means below an empty row"]).remarks[0]
    corners = "a,b,y\n0.5,0.5,1.0\n0.5,1.5,2.0\n1.5,0.5,2.0\n1.5,1.5,3.0\n"
    assert len(read(corners + "1.0,1.0,2.0\n").x) == len(read(corners + "1.5,1.5,3.0\n").x) == 5
    assert len(read(corners + "\n1.0,1.0,2.4\n").x) == 5


def test_a_dataframes_summary_is_no_run_either():
    frame = pd.read_csv(io.StringIO(CLEAN))
    assert js.read_table(pd.concat([frame, frame.agg(["mean", "max"])])).x.tolist() == X


def test_workbench_gives_its_names_and_units_in_a_comment(read):
    comment = "# \n# The parameters are:\n# ,P1 - gap [mm],P2 - load [N],P5 - Max Stress [Pa]\n#\n"
    content = comment + with_first_column("Name", ["DP 0", "DP 1", "DP 2"])
    content = content.replace(HEADER, "P1,P2,P5")
    table = read(content, outputs="P5")
    assert (table.inputs, table.outputs) == (["gap", "load"], ["Max Stress"])
    assert (table.units, table.x.tolist()) == (["mm", "N", "Pa"], X)


def test_a_row_of_units_is_kept(read):
    assert read(SAME["units"]).units == ["kN", "m2", ""]
    assert read(SAME["bare units"]).units == ["kN", "m^2", "mm"]


def test_dakotas_long_strings_stay_apart(read):
    rows = [(i + 1, "a_long_material_" + "ab"[i % 2], i * i % 5, i / 4) for i in range(6)]
    lines = [f"{i:<8} {'NO_ID':>9} {word:>14} {n:<14} {y:<14}\n" for i, word, n, y in rows]
    table = read(f"%eval_id interface {'steel':>14} {'n':<14} y\n" + "".join(lines))
    assert (table.inputs, table.x[:, 1].tolist()) == (["steel", "n"], [row[2] for row in rows])


def test_a_workbook_is_read_as_the_user_sees_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["load", "hold", "sag", "check", "helper"])
    for i, ((load, _), [sag]) in enumerate(zip(X, Y, strict=True)):
        book.active.append([load, datetime.timedelta(minutes=i, seconds=30), sag, 7, i])
    book.active.column_dimensions.group("D", "E", hidden=True)
    book.active.row_dimensions[3].hidden = True
    book.create_sheet("tables").append([1, 2])
    book["tables"].sheet_state = "hidden"
    book.save(tmp_path / "runs.xlsx")
    table = js.read_table(tmp_path / "runs.xlsx")
    assert (table.outputs, table.y.tolist()) == (["sag"], Y)
    assert table.x.tolist() == [[1.5, 30], [-2, 90], [4, 150]]
    assert all(words in " ".join(table.remarks) for words in ("seconds", "row 3", "check, helper"))
    assert js.read_table(tmp_path / "runs.xlsx", "helper").y[:, 0].tolist() == [0, 1, 2]


def test_a_time_is_in_seconds_once_it_is_named(read):
    assert read("a,lap\n1,0:01:30\n2,1:00:00.5\n", outputs="lap").y[:, 0].tolist() == [90, 3600.5]


def test_a_stray_cell_cannot_fill_the_memory(tmp_path):
    with pd.ExcelWriter(tmp_path / "runs.xlsx", engine="openpyxl") as book:
        MIXED.to_excel(book)
        book.sheets["Sheet1"]["XFD100000"] = 1
    with pytest.raises(ValueError, match="stray cells"):
        js.read_table(tmp_path / "runs.xlsx")


@pytest.mark.parametrize("name", ["Suë Rélâ-Boçdâbé", "µ", "°C", "größe", "Δp", "Rira ✅", "応力"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_few_letters_among_numbers_are_read_as_written(read, name, encoding):
    content = CLEAN.replace("load", name).encode(encoding, "replace")
    assert read(content).inputs[0] == content.decode(encoding).partition(",")[0]


def test_a_level_is_the_same_however_its_accent_is_stored(read):
    table = read(with_first_column("kind", ["caf\u00e9", "CAFE\u0301", "caf\u00e9"]))
    assert table.x[:, 0].tolist() == [0, 0, 0]
