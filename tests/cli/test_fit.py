import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jsurr as js

TRUSS = Path(__file__).parents[2] / "examples" / "truss" / "runs.csv"
pytestmark = pytest.mark.xdist_group("cli")


@pytest.fixture(scope="module")
def jsurr(tmp_path_factory):
    cache = str(tmp_path_factory.mktemp("cache"))
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache, "XLA_FLAGS": ""}

    def run(*arguments):
        command = [sys.executable, "-m", "jsurr", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=settings)

    return run


def test_the_example_holds_runs_of_the_truss():
    table = js.read_table(TRUSS)
    np.testing.assert_allclose(table.y[:, 0], js.problems.truss(table.x), rtol=1e-8)


def test_the_truss(jsurr):
    result = jsurr("fit", TRUSS)
    assert result.returncode == 0
    for phrase in ("leave-one-out", "Kriging", "weight", "holds", "these 80 runs only"):
        assert phrase in result.stdout
    assert "% deflection: Kriging" in result.stderr


def test_a_bound_leads_and_a_saved_file_gives_it_again(jsurr, tmp_path):
    problem, saved = TRUSS.with_name("problem.toml"), tmp_path / "truss.jsurr"
    text = jsurr(
        "fit", TRUSS, "--problem", problem, "--measure", "avar:0.9", "--save", saved
    ).stdout
    [risk] = json.loads(jsurr("risk", saved, "--json").stdout)["deflection"]
    assert text.startswith(f"Risk of deflection\n  AVaR 0.9: estimate {risk['estimate']:.5g}")
    assert f"at most {risk['upper']:.5g} with 95% confidence" in text
    assert "holds on the training runs" in text
    assert (risk["measure"], risk["reason"]) == ("avar:0.9", None)
    assert 1 < risk["upper"] / js.problems.truss.reference.avar[0.9] < 1.015
    [far] = json.loads(jsurr("risk", saved, "--measure", "avar:0.99999", "--json").stdout)[
        "deflection"
    ]
    assert far["upper"] is None
    assert "too far in the tail" in far["reason"]


def test_a_command_does_not_overwrite_its_input(jsurr, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text(TRUSS.read_text())
    assert "an input of this command" in jsurr("fit", path, "--save", path).stderr
    assert path.read_text() == TRUSS.read_text()


def test_json_agrees_with_python(jsurr):
    report = json.loads(jsurr("fit", TRUSS, "--conservative", "avar:0.9", "--json").stdout)
    board, table = report["deflection"]["leaderboard"], js.read_table(TRUSS)
    errors = {entry["model"]: entry["rmse"] for entry in board}
    expected = js.cross_validate(js.ResponseSurface(2), table.x, table.y[:, 0]).rmse
    assert errors["ResponseSurface (degree 2)"] == pytest.approx(expected)
    assert list(errors.values()) == sorted(errors.values())
    assert sum(entry["weight"] for entry in board) == pytest.approx(1)
    assert report["deflection"]["conservative"]["criterion"] == "AVaR 0.9"


def test_real_data_takes_k_folds_and_says_so(jsurr, data):
    result = jsurr("fit", data / "uci" / "ENB2012_data.csv", "--output", "y1", "--ignore", "y2")
    assert "768 runs of 8 inputs" in result.stdout
    assert "10-fold" in result.stdout
    assert "Certificate: holds" in result.stdout


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "runs.csv: No such file"),
        ("a,b\n1,2\n3 kN,4\n", [], 'runs.csv, row 3, column "a": "3 kN" is not a number'),
        ("a,b\n1,2\n3,4\n5,\n", [], 'runs.csv, column "b": too few runs: 2 (1 more failed)'),
        ("a,b\n1,2\n3,4\n", ["--conservative", "safe"], "Use fsd, icx or avar:0.9"),
        ("a,b\n1,2\n3,4\n", ["--measure", "pof"], "pof:LIMIT"),
    ],
)
def test_a_mistake_gets_one_line(jsurr, tmp_path, content, options, message):
    path = tmp_path / "runs.csv"
    if content:
        path.write_text(content)
    result = jsurr("fit", path, *options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_help_does_not_import_jax():
    program = "import sys, jsurr.cli.main; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
