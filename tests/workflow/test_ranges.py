import numpy as np
import pandas as pd
import pytest

import jsurr as js
from jsurr.workflow.outputs import choose_model

PROBLEM = """
[inputs.load]
distribution = "uniform"
low = 0
high = 2

[outputs.share]
minimum = 0
maximum = 1

[outputs.life]
scale = "log"
maximum = inf
"""
LOAD = (np.arange(40) + 0.5) / 20
RUNS = pd.DataFrame({"load": LOAD, "share": np.sin(LOAD * np.pi / 4), "life": 10 ** (3 - 2 * LOAD)})


@pytest.fixture
def problem(tmp_path):
    (path := tmp_path / "problem.toml").write_text(PROBLEM)
    return path


def test_each_output_keeps_to_its_own_range_and_scale(problem, tmp_path):
    js.save(saved := tmp_path / "m.jsurr", js.Project.fit(RUNS, problem, model="linear"))
    project = js.load(saved, js.Project)
    table = project.predict(RUNS[["load"]])
    line = np.polyval(np.polyfit(LOAD, RUNS.share, 1), LOAD)
    assert line.max() > 1
    np.testing.assert_allclose(table.share, np.clip(line, 0, 1))
    assert table.share_high.max() == 1
    np.testing.assert_allclose(table.life, RUNS.life)

    [risk] = project.risk("avar:0.8", outputs="share")["share"]
    parts = risk.surrogate_error + risk.model_selection + risk.sampling_error
    assert (float(risk.upper), float(risk.estimate + parts)) == pytest.approx((1, 1))


def test_auto_is_told_of_them(problem):
    runs = js.read_runs(RUNS, problem)
    assert [choose_model(None, runs, stated) for stated in runs.ranges] == [
        js.Auto(runs.inputs, low=0.0, high=1.0),
        js.Auto(runs.inputs, log=True),
    ]


def test_a_log_scale_needs_positive_runs(problem):
    with pytest.raises(ValueError, match=r'row 39, column "life": "0\.0" is not positive'):
        js.read_runs(RUNS.assign(life=np.append(RUNS.life[:-1], 0)), problem, failed="none")
