"""Which is the lightest beam that is safe? Writes design.png."""

import jax
import numpy as np
from matplotlib.figure import Figure

import jsurr as js

js.enable_x64()
beam = js.problems.cantilever
x = js.latin_hypercube(beam.inputs, 100, key=jax.random.key(0))
model, tip, limit = js.WarpedKriging(), beam(x)[:, 2], 1.8
safe = js.RiskOf(js.AVaR(0.95)) <= limit
best = js.optimize(model, x, tip, beam.inputs, lambda d: d["width"] * d["height"], [safe])
print(best)


def risk_at(width):
    design = best.design | {"width": width}
    return js.estimate_risk(model, x, tip, beam.inputs, js.AVaR(0.95), design=design)


widths = best.design["width"] * np.linspace(0.9, 1.1, 9)
risks = [risk_at(width) for width in widths]
figure = Figure(figsize=(6, 4), layout="constrained")
axes = figure.subplots()
axes.plot(widths, [risk.upper for risk in risks], label="bound, at 95 % confidence")
axes.plot(widths, [risk.estimate for risk in risks], "--", label="estimate")
axes.axhline(limit, color="black", label="limit")
axes.plot(best.design["width"], best.risks[0].upper, "o", color="C3", label="chosen design")
axes.set(xlabel="width, at the chosen height (in)", ylabel="AVaR of the tip's deflection (in)")
axes.legend()
figure.savefig("design.png", dpi=110)
