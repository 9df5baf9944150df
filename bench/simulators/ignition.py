"""Cantera: hydrogen and air ignite in a closed vessel, or do not within the time of the test."""

import math
from functools import cache

import jsurr as js

INPUTS = js.Inputs(
    {
        "temperature": js.Uniform(850, 1300),  # K
        "pressure": js.LogUniform(0.5e5, 20e5),  # Pa
        "equivalence_ratio": js.Uniform(0.3, 2.0),
        "steam": js.Uniform(0, 0.2),  # mole fraction
        "branching_factor": js.LogNormal(1, 0.15),  # on the rate of H + O2 = O + OH
        "termination_factor": js.LogNormal(1, 0.25),  # on the rates of H + O2 + M = HO2 + M
    }
)
OUTPUTS = ("delay", "peak_heating_rate")
TEST_TIME = 0.1  # s
IGNITED = 400  # K above the start


@cache
def _gas():
    import cantera as ct

    return ct.Solution("h2o2.yaml", transport_model=None)


def hydrogen_and_air(temperature, pressure, equivalence_ratio, steam, branching, termination):
    gas = _gas()
    for index, reaction in enumerate(gas.reactions()):
        if reaction.reactants == {"H": 1, "O2": 1}:
            gas.set_multiplier(termination if "HO2" in reaction.products else branching, index)
    gas.set_equivalence_ratio(
        equivalence_ratio, "H2", "O2:1, N2:3.76", diluent="H2O", fraction={"diluent": steam}
    )
    gas.TP = temperature, pressure
    return gas


def simulate(temperature, pressure, equivalence_ratio, steam, branching_factor, termination_factor):
    import cantera as ct

    gas = hydrogen_and_air(
        temperature, pressure, equivalence_ratio, steam, branching_factor, termination_factor
    )
    vessel = ct.IdealGasReactor(gas, clone=False)
    network = ct.ReactorNet([vessel])
    network.rtol = 1e-6
    # The delay is the time of the fastest heating, read off the solver's own steps.
    delay, peak_rate, rate = math.nan, 0.0, 0.0
    while temperature + IGNITED > vessel.T or rate > peak_rate / 2:
        if network.time > TEST_TIME:
            return math.nan, math.nan
        time_before, temperature_before = network.time, vessel.T
        network.step()
        rate = (vessel.T - temperature_before) / (network.time - time_before)
        if rate > peak_rate:
            delay, peak_rate = network.time, rate
    return delay, peak_rate
