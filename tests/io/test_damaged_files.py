"""Valid files with one random slip. Reading gives the right result, or a jsurr error."""

import contextlib
import io
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jsurr as js

MUTATIONS = 2000
SLIPS = [*"\n\r\t ,;.\"'#%-=[]e0x\x00é", "", "NaN", "inf", "1e999", "\n\n"]
PROBLEM = Path(__file__).parents[2] / "examples" / "truss" / "problem.toml"
RUNS = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)).round(4), columns=[*"aby"])
RUNS.insert(1, "wood", ["oak", "ash", "elm"] * 4)


def slipped(text, choose, start=0):
    place = choose.randrange(start, len(text))
    return text[:place] + choose.choice(SLIPS) + text[place + choose.randrange(3) :]


def spoiled(data, choose):
    place = choose.randrange(len(data))
    middle, rest = choose.randbytes(choose.randrange(3)), data[place + choose.randrange(3) :]
    return data[:place] + middle + rest * (choose.random() < 0.9)


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_a_slip_in_a_table_leaves_the_other_runs_alone(tmp_path, style):
    path, choose, text, read = (
        tmp_path / "r.csv",
        random.Random(0),
        RUNS.to_csv(index=False, **style),
        0,
    )
    truth = set(map(tuple, RUNS[[*"aby"]].to_numpy()))
    for _ in range(MUTATIONS):
        path.write_text(content := slipped(text, choose, text.index("\n") + 1), "utf-8")
        with contextlib.suppress(js.JsurrError):
            table, read = js.read_table(path), read + 1
            assert [*table.inputs, *table.outputs] == list(RUNS), content
            assert len(truth - set(map(tuple, np.c_[table.x[:, ::2], table.y]))) <= 2, content
            assert len(table.x) == 12 or any("Skipped" in each for each in table.remarks), content
    assert 0.1 < read / MUTATIONS < 0.9


def test_a_damaged_workbook(tmp_path):
    RUNS.to_excel(data := io.BytesIO(), index=False)
    path, choose = tmp_path / "r.xlsx", random.Random(0)
    for _ in range(MUTATIONS // 4):
        path.write_bytes(spoiled(data.getvalue(), choose))
        with contextlib.suppress(js.JsurrError):
            assert js.read_table(path).y[:, 0].tolist() == RUNS.y.tolist()


def test_a_slip_in_a_problem_file_leaves_the_other_inputs_alone(tmp_path):
    path, choose, truth = tmp_path / "p.toml", random.Random(0), js.read_problem(PROBLEM).inputs
    for _ in range(MUTATIONS):
        path.write_text(content := slipped(PROBLEM.read_text(), choose), "utf-8")
        with contextlib.suppress(js.JsurrError):
            found = js.read_problem(path).inputs
            pairs = zip(found.distributions, truth.distributions, strict=True)
            assert sum(vars(one) != vars(other) for one, other in pairs) <= 1, content


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    fitted = js.Project.fit(RUNS, model="linear", conservative="avar:0.5")
    js.save(path := tmp_path_factory.mktemp("saved") / "m.jsurr", fitted)
    return fitted, path.read_bytes()


def test_a_damaged_archive_is_refused_or_the_same(project, tmp_path):
    (fitted, data), path, choose = project, tmp_path / "m.jsurr", random.Random(0)
    for _ in range(MUTATIONS):
        path.write_bytes(spoiled(data, choose))
        with contextlib.suppress(js.JsurrError):
            js.save(path, js.load(path))
            assert path.read_bytes() == data
    assert "holds" in str(fitted)


def test_an_edited_archive_loads_and_prints_or_is_refused(project, tmp_path):
    path, choose, loaded = tmp_path / "m.jsurr", random.Random(0), 0
    with zipfile.ZipFile(io.BytesIO(project[1])) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(MUTATIONS // 4):
        edited = slipped(entries["jsurr.json"].decode(), choose)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (entries | {"jsurr.json": edited}).items():
                archive.writestr(name, content)
        with contextlib.suppress(js.JsurrError):
            loaded += "12 runs" in str(js.load(path))
    assert 0 < loaded < MUTATIONS // 8
