import re
import runpy
import shutil
from pathlib import Path

import pytest

import jsurr as js

ROOT = Path(__file__).parent.parent
PAGES = ["inputs", "models", "validation", "grids", "risk", "conservative", "jax", "architecture"]
TUTORIALS = ["README.md", "docs/index.md"]
ANALYSES = ["inputs", "risk-bound", "failed-runs", "decisions"]


@pytest.mark.parametrize(
    "pages",
    [
        *([f"docs/{page}.md" for page in each] for each in (PAGES, ANALYSES)),
        # These fit the same runs as the commands' tests, so one process compiles for all.
        *(pytest.param([page], marks=pytest.mark.xdist_group("truss")) for page in TUTORIALS),
    ],
)
def test_python_blocks_run(pages, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "truss", tmp_path / "truss"))
    namespace = {"__name__": __name__}
    for page in pages:
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
        assert blocks
        exec("\n".join(blocks), namespace)


def test_the_pipeline_example_checks_its_own_gradients(capsys):
    runpy.run_path(str(ROOT / "examples" / "pipeline.py"))
    assert "match finite differences" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name",
    [
        "sensitivity",
        # It needs the programs that the tests of `refine` have just compiled.
        pytest.param("next_runs", marks=pytest.mark.xdist_group("refine")),
        pytest.param("design", marks=pytest.mark.optimised),
    ],
)
def test_each_decision_example_draws_its_plot(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "decisions" / f"{name}.py"))
    assert (tmp_path / f"{name}.png").stat().st_size > 5000


def test_the_reference_has_every_public_name():
    listed = re.findall(r"::: \S+\.(\w+)", (ROOT / "docs" / "reference.md").read_text())
    assert set(js.__all__) - {"problems"} == set(listed) - {"SurrogateRegressor"}
