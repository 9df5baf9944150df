"""OpenSees: a yielding shear building under a near-fault pulse, which can topple it."""

import math

import numpy as np

import jsurr as js

MOST_STOREYS = 8
INPUTS = js.Inputs(
    {
        "upper_storeys": js.Integer(0, MOST_STOREYS - 1),
        "floor_mass": js.Normal(2e5, 2e4),  # kg
        "stiffness": js.LogNormal(1.5e8, 3e7),  # N/m, of each storey
        "strength": js.LogNormal(0.35, 0.07),  # of the first storey, over the building's weight
        "damping_ratio": js.Uniform(0.02, 0.06),
        "ground_acceleration": js.LogNormal(2.5, 1.6),  # m/s²
        "pulse_period": js.Uniform(0.5, 2.0),  # s
    }
)
OUTPUTS = ("peak_drift", "plastic_drift", "shear_utilisation")
GRAVITY, HEIGHT = 9.81, 3.5
TIME_STEP, DURATION = 0.02, 8.0  # s
COLLAPSE_DRIFT = 0.1


def _pulse(period):
    """A Gabor wavelet of unit height."""
    phase = np.arange(0, DURATION, TIME_STEP) / period - 1.5
    return np.exp(-((phase / 0.7) ** 2)) * np.cos(2 * np.pi * phase)


def simulate(
    upper_storeys, floor_mass, stiffness, strength, damping_ratio, ground_acceleration, pulse_period
):
    import openseespy.opensees as ops

    storeys = range(1, int(upper_storeys) + 2)
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    base_capacity = strength * GRAVITY * floor_mass * len(storeys)
    for storey in storeys:
        carried = storeys[storey - 1 :]
        capacity = base_capacity * sum(carried) / sum(storeys)  # for a triangular load
        ops.node(storey, 0.0, "-mass", floor_mass)
        # Beside the columns, a spring of negative stiffness stands for the P-delta effect.
        columns, leaning = storey, MOST_STOREYS + storey
        ops.uniaxialMaterial("ElasticPP", columns, stiffness, capacity / stiffness)
        ops.uniaxialMaterial("Elastic", leaning, -GRAVITY * floor_mass * len(carried) / HEIGHT)
        for tag in (columns, leaning):
            ops.element("zeroLength", tag, storey - 1, storey, "-mat", tag, "-dir", 1)
    frequency = 2 * math.sqrt(stiffness / floor_mass) * math.sin(math.pi / (4 * len(storeys) + 2))
    ops.rayleigh(2 * damping_ratio * frequency, 0, 0, 0)
    ground = ground_acceleration * _pulse(pulse_period)
    ops.timeSeries("Path", 1, "-dt", TIME_STEP, "-values", *ground)
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    set_up_transient_analysis(ops)

    peak_drift = peak_shear = 0.0
    for _ in ground:
        failed = ops.analyze(1, TIME_STEP)
        peak_drift = max(peak_drift, *(abs(ops.basicDeformation(s)[0]) / HEIGHT for s in storeys))
        peak_shear = max(peak_shear, abs(ops.basicForce(1)[0]))
        if failed or peak_drift > COLLAPSE_DRIFT:
            return math.nan, math.nan, math.nan
    plastic = [ops.eleResponse(s, "material", 1, "plasticStrain")[0] for s in storeys]
    return peak_drift, np.abs(plastic).max() / HEIGHT, peak_shear / base_capacity


def set_up_transient_analysis(ops):
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-8, 30)
    ops.algorithm("Newton")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
