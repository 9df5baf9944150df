import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import jsurr as js

x, y = [0.0, 1.0], [0.0, 1.0]
inputs = js.Inputs({"a": js.Normal(0, 1)})
js.fit(js.Kriging(), x, y).length_scale, js.fit(js.PCE(inputs), x, y).std
js.fit(js.Auto(), x, y).variance(x), js.fit(js.WithIntervals(js.RBF()), x, y).interval(x)
js.estimate_risk(js.Auto(), x, y, inputs, [js.Mean()])[0].upper
js.load("a.jsurr", js.Project).risk(), js.load("a.jsurr")(x)

js.fit(js.Auto(), x, y).varaince(x)
js.estimate_risk(js.Auto(), x, y, inputs, js.Mean()).uper
js.load("a.jsurr").rsik()
"""


@pytest.mark.skipif(not shutil.which("pyright"), reason="pyright is not installed")
def test_pyright_finds_the_misspelt_names_and_no_others(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    settings = {"extraPaths": [str(Path(__file__).parents[1])]}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    command = ["pyright", "--outputjson", "--pythonpath", sys.executable]
    report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    errors = [each for each in report["generalDiagnostics"] if each["severity"] == "error"]
    names = {each["message"].split('"')[1] for each in errors}
    assert names == {"varaince", "uper", "rsik"}
