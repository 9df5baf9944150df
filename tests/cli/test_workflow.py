"""The whole way through the commands, as an engineer would go."""

import base64
import html
import io
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js
from jsurr.cli.main import app

PROBLEM = Path(__file__).parents[2] / "examples" / "truss" / "problem.toml"
truss = js.problems.truss


def frame(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.xdist_group("truss")
def test_the_truss_from_design_to_export(jsurr, exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PROBLEM, tmp_path)

    def fit(points):
        points.assign(deflection=truss(points.to_numpy())).to_csv("runs.csv", index=False)
        options = ["--problem", "problem.toml", "--measure", "avar:0.9", "--save", "M.jsurr"]
        return json.loads(jsurr("fit", "runs.csv", *options, "--json").stdout)["deflection"]

    points = frame(jsurr("doe", PROBLEM, "-n", 70))
    assert points.equals(frame(jsurr("doe", PROBLEM, "-n", 70)))
    assert not points.equals(frame(jsurr("doe", PROBLEM, "-n", 70, "--seed", 1)))
    slices = np.sort(np.floor(70 * truss.inputs.levels(points)), axis=0)
    np.testing.assert_array_equal(slices.T, [np.arange(70)] * 10)
    first = fit(points)
    assert json.loads(jsurr("risk", "M.jsurr", "--json").stdout)["deflection"] == first["risk"]
    more = frame(jsurr("suggest", "M.jsurr", "-n", 10, "--measure", "avar:0.9"))
    [risk] = fit(pd.concat([points, more]))["risk"]
    assert truss.reference.avar[0.9] < risk["upper"] < first["risk"][0]["upper"] < 0.103

    assert jsurr("report", "M.jsurr", "--report", "R.html").exit_code == 0
    page = Path("R.html").read_text("utf-8")
    assert f"at most {risk['upper']:.5g} m" in page[: page.index("<table")]
    assert re.search(r"depends most on (E1|A1) \(3\d%\), (E1|A1) \(3\d%\)", page)
    assert str(tmp_path) not in page

    x = np.asarray(js.sobol_design(truss.inputs, 500, key=jax.random.key(5)))
    pd.DataFrame(x, columns=points.columns).iloc[:, ::-1].to_csv("new.csv", index=False)
    table, y = frame(jsurr("predict", "M.jsurr", "new.csv")), np.asarray(truss(x))
    given = table.deflection_low.notna()
    assert given.mean() > 0.9
    assert np.mean(((table.deflection_low < y) & (y < table.deflection_high))[given]) > 0.87
    for found in exported(lambda to: jsurr("export", "M.jsurr", "--to", to).stdout, x):
        # Auto's kernels are nearly flat here, so that its own sums round by 1e-8 of the spread.
        # The well-conditioned fits of tests/codegen meet 1e-9.
        np.testing.assert_allclose(found[:, 0], table.deflection, rtol=0, atol=3e-8 * y.std())


class TestAwkwardNames:
    names = ("<b>x</b>", "$a_1$", 'a"*/', "応力??/\\", "=1+1")
    levels = ("<i>", "@cmd", "$b$")

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory):
        folder, x = tmp_path_factory.mktemp("names"), np.random.default_rng(0).random((60, 3))
        columns = [*x.T, cls.levels * 20, x @ [3, 2, 1] + [0, 1, 5] * 20]
        pd.DataFrame(dict(zip(cls.names, columns, strict=True))).to_csv(folder / "runs.csv")
        project = js.Project.fit(folder / "runs.csv", model="linear", conservative="icx")
        js.save(folder / "M.jsurr", project)
        js.write_report(folder / "R.html", project)
        return folder

    def test_in_the_page_and_its_plots(self, folder):
        page = (folder / "R.html").read_text("utf-8")
        assert not re.search("<b>|<i>|<script", page)
        assert all(name in html.unescape(page) for name in self.names)
        plots = [ElementTree.fromstring(base64.b64decode(s)) for s in re.findall('64,(.*?)"', page)]
        assert len(plots) == 4
        assert {*self.names, *self.levels} <= set(plots[-1].itertext())

    def test_the_reports_command_repeats_the_fit(self, jsurr, folder, monkeypatch):
        before = (folder / "M.jsurr").read_bytes()
        monkeypatch.chdir(folder)
        jsurr(*shlex.split(js.load("M.jsurr").settings.command)[1:], "--save", "again.jsurr")
        assert Path("again.jsurr").read_bytes() == before

    def test_in_a_browser(self, folder):
        if not (browser := shutil.which("chromium")):
            pytest.skip("Chromium is not installed")
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", folder / "R.html"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        assert "&lt;b&gt;x&lt;/b&gt;" in result.stdout
        assert ":CONSOLE" not in result.stderr

    def test_in_tables_and_code(self, jsurr, folder, exported):
        saved = folder / "M.jsurr"
        predicted = jsurr("predict", saved, folder / "runs.csv")
        assert not re.search("(^|,)[=@]", predicted.stdout, re.MULTILINE)
        (folder / "back.csv").write_text(predicted.stdout, "utf-8")
        assert frame(jsurr("predict", saved, folder / "back.csv")).equals(frame(predicted))
        project = js.load(saved)
        x, y = np.asarray(project.runs.x), np.asarray(project.runs.y)
        for found in exported(lambda to: jsurr("export", saved, "--to", to).stdout, x):
            np.testing.assert_allclose(found, y, atol=1e-9)
        formula = jsurr("export", saved, "--to", "formula").stdout
        assert '+ 3 * "<b>x</b>"' in formula
        assert '- 4 * ("応力??/\\\\" == "@cmd")' in formula


def test_a_dakota_file_as_it_is(jsurr, data, tmp_path):
    path, saved = data / "dakota" / "dakota_surrogate_import.dat", tmp_path / "M.jsurr"
    fitted = jsurr("fit", path, "--model", "quadratic", "--save", saved, "--report", tmp_path / "R")
    assert "other responses: response_fn_1, response_fn_2" in fitted.stderr
    assert "response_fn_3" in (tmp_path / "R").read_text("utf-8")
    table, expected = frame(jsurr("predict", saved, path)), pd.read_csv(path, sep=r"\s+")
    assert table.eval_id.tolist() == expected["%eval_id"].tolist()
    assert not table.extrapolates.any()
    assert table.response_fn_3.corr(expected.response_fn_3) > 0.999


@pytest.mark.parametrize("command", [each.name for each in app.registered_commands])
def test_each_command_shows_an_example_and_names_a_missing_file(jsurr, command):
    text = " ".join(jsurr(command, "--help").stdout.split())
    assert "--json" in text
    example = re.search(rf"Example: jsurr ({command} .*?)( >| Arguments:)", text)[1]
    result = jsurr(*shlex.split(example))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "no such file" in result.stderr.lower()
