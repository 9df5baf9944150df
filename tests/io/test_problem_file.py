from pathlib import Path

import jax
import numpy as np
import pytest

import jsurr as js

PROBLEM = """
[outputs.Life]
Tail = "Lower"
unit = "h"
[outputs.mass]

[inputs.load]
Distribution = "Log-Normal"
mean = 5
std = 1
high = 9

[inputs.width]
distribution = "uniform"
low = 1
high = 3

[correlation]
LOAD.width = 0.5
"""
WIDTH = 'distribution = "uniform"\nlow = 1\nhigh = 3'
CATEGORY = 'distribution = "category"\nlevels = [2, 1, 0]'
RUNS = "run,WIDTH,mass,life,load\n" + "".join(f"{i},{i % 3},2,{i * i},{i}\n" for i in range(1, 9))


@pytest.fixture
def read(tmp_path):
    def read(problem=PROBLEM, runs=RUNS, **options):
        (tmp_path / "problem.toml").write_text(problem)
        (tmp_path / "runs.csv").write_text(runs)
        return js.read_runs(tmp_path / "runs.csv", tmp_path / "problem.toml", **options)

    return read


def test_the_example_is_the_truss():
    found = js.read_problem(Path(__file__).parents[2] / "examples" / "truss" / "problem.toml")
    assert (found.inputs, found.outputs) == (js.problems.truss.inputs, {"deflection": "upper"})


def test_columns_follow_the_problem(read):
    runs = read()
    assert (runs.input_names, runs.output_names) == (("load", "width"), ("Life", "mass"))
    assert (runs.tails, runs.units) == (("lower", "upper"), ("", "", "h", ""))
    np.testing.assert_array_equal(runs.x[3], [4, 1])
    assert runs.inputs.distributions == (js.Truncated(js.LogNormal(5, 1), high=9), js.Uniform(1, 3))
    assert runs.inputs.copula[1, 0] == 0.5
    assert read(outputs=["MASS"]).output_names == read(ignore=["life"]).output_names == ("mass",)


@pytest.mark.parametrize(("old", "new"), [("\n", "\r"), (" = ", "\N{NO-BREAK SPACE}= ")])
def test_a_problem_as_an_old_editor_or_a_web_page_gives_it(read, old, new):
    assert read(PROBLEM.replace(old, new)).inputs.distributions == read().inputs.distributions


def test_a_category_keeps_the_problems_order(read):
    assert read(PROBLEM.replace(WIDTH, CATEGORY)).x[:3, 1].tolist() == [1, 0, 2]


def test_with_no_header_the_columns_are_in_the_problems_order(read):
    runs = read(runs="5,2,7,8\n6,1,9,3\n")
    assert (runs.x.tolist(), runs.y.tolist()) == ([[5, 2], [6, 1]], [[7, 8], [9, 3]])


def test_names_may_differ_in_case_alone(read):
    problem = PROBLEM.replace("width", "Load").replace("LOAD", "load")
    np.testing.assert_array_equal(read(problem, RUNS.replace("WIDTH", "Load")).x[3], [4, 1])
    with pytest.raises(ValueError, match="need a column each"):
        read(problem)


def test_a_project_round_trips(read, tmp_path):
    read()
    project = js.Project.fit(tmp_path / "runs.csv", tmp_path / "problem.toml", model="linear")
    js.save(tmp_path / "m.jsurr", project)
    loaded, key = js.load(tmp_path / "m.jsurr"), jax.random.key(0)
    np.testing.assert_array_equal(loaded(project.runs.x), project(project.runs.x))
    drawn = [each.runs.inputs.sample(5, key=key) for each in (loaded, project)]
    np.testing.assert_allclose(*drawn, rtol=1e-14)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("std = 1", "sdt = 1", r'\[inputs.load\]: no key "sdt". Did you mean "std"'),
        ("std = 1", "", r'\[inputs.load\]: "std" is missing'),
        ("std = 1", "std = -1", r"\[inputs.load\]: std must be positive"),
        ("std = 1", 'std = "1 kN"', "std: '1 kN' is not a number"),
        ("std = 1", "std = 1,5", "not valid TOML.*line 10.*std = 1,5"),
        pytest.param("std = 1", "std = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("std = 1", "std = " + "9" * 400, "std: the number is too large", id="long"),
        ("Distribution", "distrbution", 'Did you mean "distribution"'),
        ("unit", "unti", 'Did you mean "unit"'),
        ("high = 9", "mode = 9", 'no key "mode"'),
        (WIDTH, 'distribution = "category"\nlevels = ["a", "A"]', "different names"),
        (WIDTH, f"{CATEGORY}\nprobabilities = [0.5, 0.5]", "one for each of the 3"),
        (WIDTH, f"{CATEGORY}\nprobabilities = [1, 1, 1]", "sum to 1"),
        (WIDTH, CATEGORY.replace("2", "5"), 'row 3, column "WIDTH": "2" is not a known level'),
        ('"uniform"', '"unifrom"', 'Did you mean "uniform"'),
        ('"Lower"', '"low"', 'Did you mean "lower"'),
        ("[correlation]", "[correlations]", 'Did you mean "correlation"'),
        ("= 0.5", "= 5", r"problem.toml: The correlation .* inside \(-1, 1\)"),
        ('unit = "h"', "minimum = 2", 'row 2, column "life": "1" is below .* minimum of 2'),
        ('unit = "h"', "Maximum = 49", 'row 9, column "life": "64" is above .*"at_most"'),
        ('unit = "h"', "at_least = 2", r'Life: "at_least" cannot be used yet. "minimum" and'),
        ('unit = "h"', "minimum = 2\nmaximum = 2", "Life: the maximum, 2, must be above"),
        ('unit = "h"', "minimum = nan", "must be above the minimum, nan"),
        ('unit = "h"', 'scale = "log"\nmaximum = -1', "above 0, as the scale is log"),
        ('unit = "h"', 'scale = "log10"', 'Did you mean "log"'),
        ("outputs.mass", "outputs.load", "problem.toml.* both an input and an output"),
        ("outputs.mass", "outputs.Load", "runs.csv.* both an input and an output"),
        ("[outputs.mass]", "", 'column "mass" is not in the problem'),
        ("outputs.mass", "outputs.mas", 'runs.csv: no column "mas". Did you mean "mass"'),
    ],
)
def test_mistakes(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(PROBLEM.replace(old, new))
