import io

import numpy as np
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
    assert read(with_first_column("ID", ["25", "32", "40"])).inputs[0] == "ID"
    assert read(with_first_column("run", ["0.25", "0.3", "0.4"])).inputs[0] == "run"


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!"])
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
        (HEADER + "\nkN,m,mm\n" + BODY, "rows 1 and 2: either could be the header"),
        (with_first_column("steel", "aab"), "too many for a category.*--ignore"),
        (with_first_column("force", ["1 kN", "2 kN", "3 kN"]), "no unit.*--category"),
        (with_first_column("cost", ["$1", "$2", "$3"]), "no unit"),
        (with_first_column("steel", ["a", "", "a"]), 'row 3, column "steel": the cell is empty'),
        ("a b c d\n1 2 3 4\n1 2 3 4\n1 2\n", 'row 4, column "c": the cell is empty'),
        (with_first_column("run", ["1", "2", "Total"]), "looks like a summary"),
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
    assert "named like the output: t1" in read("a,t1,t2\n1,2,3\n4,5,6\n").remarks[0]
    assert "other responses: y1" in read("a,y1,y2\n1,2,3\n4,5,6\n").remarks[0]
    assert read("x1,y1,x2,y2\n1,2,3,4\n4,5,6,8\n").inputs == ["x1", "y1", "x2"]
    assert read("y1,y2,y3\n1,2,3\n4,5,6\n").inputs == ["y1", "y2"]


def test_a_blank_among_spaces_is_a_failed_run_only_if_no_other_cell_could_be_missing(read):
    content = "a b c d\n1 2 3 4\n1 2 3 4\n5 6 7\n"
    assert np.isnan(read(content).y[2, 0])
    with pytest.raises(ValueError, match="row 4: 3 cells"):
        read(content, outputs=["c", "d"])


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
