"""Codes that stand in for a result."""

import numpy as np
import pandas as pd
import pytest

import jsurr as js


def runs(output, seed=0, n=80):
    x = np.random.default_rng(seed).normal(size=(n, 3))
    return pd.DataFrame(x, columns=[*"abc"]).assign(y=output(x @ [0.8, 0.5, 0.33]))


@pytest.mark.parametrize("code", [-999, 0, -1, 1e30, 9.99e37, -12345])
@pytest.mark.parametrize("output", [lambda z: 100 + 18 * z, lambda z: np.exp(0.6 * z)])
def test_a_code_is_a_question_whose_answer_marks_the_runs_as_failed(code, output):
    table = runs(output)
    failed = table.y > table.y.quantile(0.9)
    table.loc[failed, "y"] = code
    with pytest.raises(js.JsurrError) as question:
        js.read_table(table)
    rows = ", ".join(map(str, np.flatnonzero(failed)))
    assert f'row {rows}, column "y"' in str(question.value)
    assert f"--failed {code:g}." in str(question.value)
    for answer in (code, [f"Y={code}"]):
        assert np.isnan(js.read_table(table, failed=answer).y[:, 0]).tolist() == failed.tolist()
    assert js.read_table(table, failed="none").y[:, 0].tolist() == table.y.tolist()


def test_a_code_can_be_a_word_and_belong_to_one_output():
    table = pd.DataFrame({"a": [1, 2, 3], "u": [0, 1, "ERR"], "v": [0, 4, 9]})
    found = js.read_table(table, ["u", "v"], failed=["err", "v=0"]).y
    np.testing.assert_array_equal(found, [[0, np.nan], [1, 4], [np.nan, 9]])


GENUINE = {
    "a floor": lambda z: np.maximum(z - 0.8, 0),
    "a floor that few runs reach": lambda z: np.maximum(z + 1.5, 0),
    "a ceiling": lambda z: np.minimum(0.8 + 0.2 * z, 1),
    "a dead zone": lambda z: z - np.clip(z, -0.4, 0.4),
    "a heavy tail": lambda z: np.exp(3 * z).round(2),
    "pass or fail": lambda z: 1.0 * (z > 1),
}


@pytest.mark.parametrize("name", GENUINE)
def test_real_results_are_no_question(name):
    for seed in range(10):
        assert not np.isnan(js.read_table(runs(GENUINE[name], seed)).y).any()


def test_arrays_and_commands_ask_too(jsurr, tmp_path):
    table = runs(lambda z: np.where(z > 1.3, -999, 100 + 18 * z))
    arguments = (js.ResponseSurface(1), table[[*"abc"]], table.y, None, js.AVaR(0.9))
    with pytest.raises(js.JsurrError, match=r"y is -999 in \d+ of its rows.*failed=\[-999.0\]"):
        js.estimate_risk(*arguments)
    assert "failed runs cluster" in js.estimate_risk(*arguments, failed=[-999]).reason

    table.to_csv(path := tmp_path / "runs.csv", index=False)
    assert "add --failed -999." in jsurr("fit", path).stderr
    options = ["--failed", "-999", "--input", "c", "--model", "linear", "--measure", "avar:0.9"]
    assert "failed runs cluster" in " ".join(jsurr("fit", path, *options).stdout.split())
