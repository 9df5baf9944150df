"""OpenSees: a shallow steel arch under a sudden pressure, which can snap it through onto a stop."""

import math

import numpy as np

import jsurr as js
from bench.simulators.frame import set_up_transient_analysis

INPUTS = js.Inputs(
    {
        "rise": js.Normal(0.03, 0.003),  # m
        "thickness": js.Normal(0.01, 0.0005),  # m
        "modulus": js.LogNormal(2.05e11, 1e10),  # Pa
        "support_stiffness": js.LogUniform(1e8, 2e9),  # N/m, against spreading
        "imperfection": js.Normal(0, 0.0005),  # m, in the shape of a full sine wave
        "pressure": js.Gumbel(1.3e5, 4e4),  # Pa
        "ramp_time": js.Uniform(0.001, 0.02),  # s
        "clearance": js.Uniform(0.02, 0.08),  # m, from the crown to the stop
    }
)
OUTPUTS = ("deflection", "peak_thrust", "stop_force")
SPAN, WIDTH, DENSITY = 1.0, 0.1, 7850.0
STOP_STIFFNESS = 5e5  # N/m
DAMPING = 40.0  # 1/s, in proportion to the mass
ELEMENTS, STEPS, TIME_STEP = 8, 160, 2.5e-4


def simulate(
    rise, thickness, modulus, support_stiffness, imperfection, pressure, ramp_time, clearance
):
    import openseespy.opensees as ops

    area, inertia, length = WIDTH * thickness, WIDTH * thickness**3 / 12, SPAN / ELEMENTS
    crown, ground = ELEMENTS // 2, ELEMENTS + 1
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    mass = DENSITY * area * length
    for node, angle in enumerate(np.linspace(0, np.pi, ELEMENTS + 1)):
        height = rise * math.sin(angle) + imperfection * math.sin(2 * angle)
        ops.node(node, node * length, height, "-mass", mass, mass, 0.0)
    ops.fix(0, 1, 1, 0)
    ops.fix(ELEMENTS, 0, 1, 0)
    ops.geomTransf("Corotational", 1)
    for node in range(ELEMENTS):
        ops.element("elasticBeamColumn", node, node, node + 1, area, modulus, inertia, 1)

    support, stop = ground, ground + 1  # the tag of each one's fixed node, material and element
    ops.uniaxialMaterial("Elastic", support, support_stiffness)
    ops.uniaxialMaterial("ElasticPPGap", stop, STOP_STIFFNESS, -1e12, -clearance)
    for tag, node, direction in ((support, ELEMENTS, 1), (stop, crown, 2)):
        ops.node(tag, *ops.nodeCoord(node))
        ops.fix(tag, 1, 1, 1)
        ops.element("zeroLength", tag, tag, node, "-mat", tag, "-dir", direction)

    ops.rayleigh(DAMPING, 0, 0, 0)
    ops.timeSeries("Path", 1, "-time", 0.0, ramp_time, 1.0, "-values", 0.0, 1.0, 1.0)
    ops.pattern("Plain", 1, 1)
    for node in range(1, ELEMENTS):
        ops.load(node, 0.0, -pressure * WIDTH * length, 0.0)
    set_up_transient_analysis(ops)

    history = []
    for _ in range(STEPS):
        if ops.analyze(1, TIME_STEP) != 0:
            return math.nan, math.nan, math.nan
        forces = ops.basicForce(support)[0], abs(ops.basicForce(stop)[0])
        history.append((-ops.nodeDisp(crown, 2), *forces))
    return np.max(history, axis=0)
