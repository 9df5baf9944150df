"""Tables written in random styles are read back exactly, or get an error that names the file."""

import csv
import io
import random

import numpy as np
import pytest

import jsurr as js

NAMES = [
    "load",
    "Fly Ash",
    "U-val, fac.",
    "t; top",
    "größe",
    'pipe 5"',
    "a|b",
    "E 2",
    "max. stress",
]
UNITS = ["mm", "kN", "N/mm2", "°C", "-", "kg/m^3"]
TITLES = ["Beam study", "Runs of 3 March 2026", "Made by: A, B", "# solver 2.1; mesh 4", "Seed 42"]
LABELS = ["DP {}", "case {} of 99", "run_{}", "{}", "wing, no. {}"]


def random_table(choose):
    """The text, and the names and numbers in it."""
    separator = choose.choice([",", ";", "\t", "|", " ", "aligned"])
    names = choose.sample(NAMES, choose.randint(2, 5))
    values = np.random.default_rng(choose.getrandbits(32)).normal(size=(9, len(names)))
    values = (values * 10.0 ** choose.randint(-2, 4)).round(choose.choice([2, 4, 6]))
    mark = choose.choice(".,")
    rows = [[*names], *([repr(v).replace(".", mark) for v in row] for row in values.tolist())]
    if has_units := choose.random() < 0.4:
        form = choose.choice(["{}", "[{}]", "({})"])
        rows.insert(1, [form.format(choose.choice(UNITS)) for _ in names])

    def add_column(place, name, cells):
        for row, cell in zip(rows, [name, *["-"] * has_units, *cells], strict=True):
            row.insert(place, cell)

    if separator not in (" ", "aligned") and choose.random() < 0.5:
        notes = [choose.choice(["", "", "see run 3, 4", "ok"]) for _ in values]
        name, cells = choose.choice([("Note", notes), ("Note", [""] * 9), ("", [""] * 9)])
        add_column(choose.randint(0, len(names)), name, cells)
        if has_units and not name:
            rows[1][rows[0].index("")] = ""
    if choose.random() < 0.6:
        add_column(0, "Name", map(choose.choice(LABELS).format, range(9)))

    text = io.StringIO()
    text.writelines(f"{title}\n" for title in choose.sample(TITLES, choose.choice([0, 0, 1, 2])))
    if separator == "aligned":
        text.writelines("".join(f"{cell:>20}" for cell in row) + "\n" for row in rows)
    else:
        quoting = choose.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        ending = choose.choice(["\n", "\r\n", "\n\n"])
        csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(
            rows
        )
    return text.getvalue(), names, values


@pytest.mark.parametrize("seed", range(4))
def test_random_tables(tmp_path, seed):
    path, choose, errors = tmp_path / "runs.txt", random.Random(seed), []
    for _ in range(250):
        text, names, values = random_table(choose)
        path.write_bytes(text.encode(choose.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
        try:
            table = js.read_table(path)
        except js.JsurrError as error:
            errors.append(str(error))
            continue
        assert table.inputs + table.outputs == names, text
        assert np.c_[table.x, table.y].tolist() == values.tolist(), text
    assert all(error.startswith(str(path)) and "\n" not in error for error in errors)
    assert len(errors) < 0.1 * 250, errors
