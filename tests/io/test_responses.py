"""Responses never become inputs unasked, and inputs that depend on each other stay inputs."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsurr as js

# Each file's inputs, and the responses that follow them.
SIMULATORS = {
    "exports/fluent/DesignPoints.csv": (2, 3),
    "exports/dakota/dakotaTab-linux-x86_64.out": (4, 2),
    "monte_carlo/bwr_core/table.csv": (9, 5),
    "monte_carlo/carbon_capture/table.csv": (10, 3),
    "monte_carlo/crack_growth/table.csv": (3, 1),
    "monte_carlo/parachute_drop/table.csv": (26, 5),
    "monte_carlo/rod_ejection/table.csv": (4, 4),
    "monte_carlo/school_building/test_high_school_i10_o3.tsv": (10, 3),
}


def answered(source, **options):
    """The table, after taking the options that a question offers."""
    try:
        return js.read_table(source, **options)
    except js.JsurrError as question:
        offered = re.search(r"use (--output .*)\. Name a column", str(question))[1]
        return js.read_table(source, shlex.split(offered)[1::2])


@pytest.mark.parametrize("name", SIMULATORS)
def test_real_exports_take_at_most_one_question(data, name):
    table = answered(data / name)
    assert (len(table.inputs), len(table.outputs)) == SIMULATORS[name]
    for output in table.outputs:
        assert answered(data / name, outputs=[output]).inputs == table.inputs


def beam(seed=0, n=40):
    load, depth, modulus = np.random.default_rng(seed).uniform(1, 2, (3, n))
    columns = {"load": load, "depth": depth, "E": modulus, "stress": load / depth**2}
    return pd.DataFrame(columns | {"deflection": load / (modulus * depth**3)})


@pytest.mark.parametrize("outputs", [[], ["stress"], ["deflection"]])
def test_another_response_is_a_question_on_either_side_of_the_output(outputs):
    with pytest.raises(js.JsurrError, match=r"--output stress --output deflection.*--input"):
        js.read_table(beam(), outputs)


def test_a_verdict_after_the_output_is_no_category():
    runs = beam().drop(columns="deflection")
    with pytest.raises(js.JsurrError, match="verdict may be among the responses"):
        js.read_table(runs.assign(verdict=np.where(runs.stress > 0.7, "fail", "pass")), "stress")
    assert js.read_table(runs.assign(steel=["mild", "tool"] * 20), "stress").inputs[-1] == "steel"


def test_each_answer_settles_it():
    assert js.read_table(beam(), ["stress", "deflection"]).inputs == ["load", "depth", "E"]
    assert js.read_table(beam(), ignore="stress").inputs == ["load", "depth", "E"]
    assert js.read_table(beam(), inputs="stress").inputs == ["load", "depth", "E", "stress"]


def test_noisy_responses_and_those_of_failed_runs_are_found():
    for seed in range(10):
        runs = beam(seed)
        runs["stress"] *= np.random.default_rng(seed + 99).normal(1, 0.1, len(runs))
        runs.loc[[3, 17], ["stress", "deflection"]] = np.nan
        assert answered(runs).outputs == ["stress", "deflection"]


def test_a_code_for_failed_runs_hides_no_response():
    runs = beam()
    runs.loc[::4, ["stress", "deflection"]] = -999
    with pytest.raises(js.JsurrError, match="--output stress --output deflection"):
        js.read_table(runs, failed=-999)


def correlated(random, rho):
    shared, own = random.normal(size=(80, 1)), random.normal(size=(80, 4))
    return np.exp(0.5 * (rho**0.5 * shared + (1 - rho) ** 0.5 * own))


DESIGNS = {
    "random": lambda random: random.lognormal(size=(40, 6)),
    "sobol": lambda random: stats.qmc.Sobol(12, seed=random).random(64),
    "correlated": lambda random: correlated(random, 0.8),
    "nearly equal": lambda random: correlated(random, 0.999),
    "rounded fractions": lambda random: random.dirichlet([3] * 5, 60).round(3),
    "a sum": lambda random: random.random((60, 2)) @ [[1, 0, 1], [0, 1, 2]],
}


@pytest.mark.parametrize("design", DESIGNS)
def test_inputs_stay_inputs(design):
    for seed in range(10):
        x = DESIGNS[design](np.random.default_rng(seed))
        assert js.read_table(pd.DataFrame(np.c_[x, np.sin(x[:, 0])])).x.shape == x.shape
