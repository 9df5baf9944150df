import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jsurr as js

TRUSS = Path(__file__).parents[2] / "examples" / "truss" / "runs.csv"
pytestmark = pytest.mark.xdist_group("truss")


def test_the_example_holds_runs_of_the_truss():
    table = js.read_table(TRUSS)
    np.testing.assert_allclose(table.y[:, 0], js.problems.truss(table.x), rtol=1e-8)


def test_the_truss_as_a_process_with_the_default_compiler(tmp_path):
    saved, cache = tmp_path / "truss.jsurr", tmp_path / "cache"
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache), "XLA_FLAGS": ""}
    options = ["--problem", TRUSS.with_name("problem.toml"), "--measure", "avar:0.9"]
    command = [sys.executable, "-m", "jsurr", "fit", TRUSS, *options, "--save", saved]
    result = subprocess.run(command, capture_output=True, text=True, env=settings, check=True)
    for phrase in (
        "Model in use: Auto",
        "leave-one-out",
        "Kriging",
        "weight",
        "holds",
        "these 80 runs only",
    ):
        assert phrase in result.stdout
    assert "% deflection: Kriging" in result.stderr
    assert any(cache.iterdir())

    near, far = js.load(saved).risk(["avar:0.9", "avar:0.99999"])["deflection"]
    assert result.stdout.startswith(
        "Risk of deflection [m]\n"
        "  Average of the highest 10% of deflection (AVaR 0.9): estimate 0.100"
    )
    assert 1 < near.upper / js.problems.truss.reference.avar[0.9] < 1.015
    assert far.as_dict()["upper"] is None
    assert "too far in the tail" in far.reason


def test_a_command_does_not_overwrite_its_input(jsurr, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text(TRUSS.read_text())
    for options in (["--save", path], ["--report", path], ["--save", "new", "--report", "new"]):
        assert "already uses that file" in jsurr("fit", path, *options).stderr
    assert path.read_text() == TRUSS.read_text()


def test_json_agrees_with_python(jsurr):
    options = ["--problem", TRUSS.with_name("problem.toml"), "--conservative", "avar:0.9", "--json"]
    report = json.loads(jsurr("fit", TRUSS, *options).stdout)
    board, table = report["deflection"]["leaderboard"], js.read_table(TRUSS)
    errors = {entry["model"]: entry["rmse"] for entry in board}
    expected = js.cross_validate(js.ResponseSurface(2), table.x, table.y[:, 0]).rmse
    assert errors["ResponseSurface (degree 2)"] == pytest.approx(expected)
    assert list(errors.values()) == sorted(errors.values())
    assert sum(entry["weight"] for entry in board) == pytest.approx(1)
    assert report["deflection"]["conservative"]["criterion"] == "avar:0.9"


def test_real_data_is_tested_by_families_and_says_so(jsurr, data):
    path = data / "uci" / "yacht_hydrodynamics.data"
    result = jsurr("fit", path, "--model", "linear", "--conservative", "avar:0.9")
    assert "308 runs of 6 inputs" in result.stdout
    assert "5-fold RMSE on new families" in result.stdout
    assert "Certificate: holds" in result.stdout


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "runs.csv: No such file"),
        ("a,b\n1,2\n3 kN,4\n", [], 'runs.csv, row 3, column "a": "3 kN" is not a number'),
        ("a,b\n1,2\n3,4\n5,\n", [], 'runs.csv, column "b": too few runs: 2 (1 more failed)'),
        ("a,b\n1,2\n3,4\n", ["--conservative", "safe"], "Use fsd, icx or avar:0.9"),
        ("a,b\n1,2\n3,4\n", ["--measure", "pof"], "pof:LIMIT"),
        ("a,b\n1,2\n3,4\n", ["--model", "krigging"], 'Did you mean "kriging"'),
    ],
)
def test_a_mistake_gets_one_line(jsurr, tmp_path, content, options, message):
    path = tmp_path / "runs.csv"
    if content:
        path.write_text(content)
    result = jsurr("fit", path, *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_help_does_not_import_jax():
    program = "import sys, jsurr.cli.main; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
