"""Cantera: a lean hydrogen flame in a cooled, stirred reactor, which burns or blows out."""

import jsurr as js
from bench.simulators.ignition import hydrogen_and_air

INPUTS = js.Inputs(
    {
        "residence_time": js.LogUniform(5e-5, 5e-3),  # s
        "equivalence_ratio": js.Uniform(0.3, 0.8),
        "inlet_temperature": js.Uniform(300, 700),  # K
        "pressure": js.LogUniform(0.5e5, 4e5),  # Pa
        "steam": js.Uniform(0, 0.15),  # mole fraction
        "cooling": js.Uniform(0, 200),  # W/K
        "branching_factor": js.LogNormal(1, 0.15),  # on the rate of H + O2 = O + OH
    }
)
OUTPUTS = ("temperature", "unburnt_fuel", "hydroxyl")
VOLUME = 1e-3  # m³
RESIDENCE_TIMES = 50  # long enough for a steady state


def simulate(
    residence_time, equivalence_ratio, inlet_temperature, pressure, steam, cooling, branching_factor
):
    import cantera as ct

    gas = hydrogen_and_air(
        inlet_temperature, pressure, equivalence_ratio, steam, branching_factor, termination=1.0
    )
    supply, fuel = ct.Reservoir(gas, clone=True), gas["H2"].Y[0]
    flow = gas.density * VOLUME / residence_time
    gas.equilibrate("HP")  # it starts alight
    reactor = ct.IdealGasConstPressureReactor(gas, volume=VOLUME, clone=False)
    ct.MassFlowController(supply, reactor, mdot=flow)
    ct.MassFlowController(reactor, supply, mdot=flow)
    ct.Wall(reactor, supply, A=1.0, U=cooling)
    network = ct.ReactorNet([reactor])
    network.rtol = 1e-6
    network.advance(RESIDENCE_TIMES * residence_time)
    return reactor.T, reactor.phase["H2"].Y[0] / fuel, reactor.phase["OH"].X[0]
