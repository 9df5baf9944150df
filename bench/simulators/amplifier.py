"""ngspice: the step response of a two-stage CMOS amplifier, wired as a buffer."""

import math
import re
import subprocess

import jsurr as js

INPUTS = js.Inputs(
    {
        "bias": js.LogUniform(15e-6, 50e-6),  # A
        "compensation": js.LogUniform(1e-12, 5e-12),  # F
        "nulling": js.Uniform(100, 3000),  # ohm
        "load": js.LogUniform(0.5e-12, 15e-12),  # F
        "input_width": js.Uniform(10e-6, 40e-6),  # m
        "output_width": js.Uniform(40e-6, 160e-6),  # m
        "threshold": js.Normal(0.7, 0.04),  # V
        "temperature": js.Uniform(-40, 125),  # °C
        "step": js.Uniform(0.1, 1.0),  # V
    }
)
OUTPUTS = ("overshoot", "settling_time", "rise_time")
NETLIST = """buffer
.model n nmos level=1 vto={threshold} kp=110u lambda=0.04 gamma=0.4 tox=14n cgso=220p cgdo=220p
.model p pmos level=1 vto=-{threshold} kp=50u lambda=0.05 gamma=0.57 tox=14n cgso=220p cgdo=220p
.temp {temperature}
vdd vdd 0 3.3
vin in 0 pwl(0 1.5 1n {top})
ibias vdd bias {bias}
m8 bias bias 0 0 n w=10u l=1u
m5 tail bias 0 0 n w=10u l=1u
m1 mirror out tail 0 n w={input_width} l=1u
m2 first in tail 0 n w={input_width} l=1u
m3 mirror mirror vdd vdd p w=10u l=1u
m4 first mirror vdd vdd p w=10u l=1u
m6 out first vdd vdd p w={output_width} l=1u
m7 out bias 0 0 n w=50u l=1u
rz first zero {nulling}
cc zero out {compensation}
cl out 0 {load}
.control
set num_threads=1
tran 1n 600n
let response = (v(out) - v(out)[0]) / (v(out)[length(time) - 1] - v(out)[0])
let error = abs(response - 1)
let overshoot = vecmax(response) - 1
print overshoot
meas tran settling_time when error=0.01 fall=last
meas tran rise_time trig response val=0.1 rise=1 targ response val=0.9 rise=1
quit
.endc
.end
"""


def simulate(step, **parts):
    netlist = NETLIST.format(top=1.5 + step, **parts)
    printed = subprocess.run(
        ["ngspice", "-b"], input=netlist, capture_output=True, text=True, check=True
    ).stdout
    measured = dict(re.findall(r"^(\w+)\s*=\s*(\S+)", printed, re.MULTILINE))
    return [float(measured.get(name, math.nan)) for name in OUTPUTS]
