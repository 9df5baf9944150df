"""One compiled function: fit, cross-validate, take an AVaR, and differentiate all of it."""

import jax
import numpy as np

import jsurr as js

js.enable_x64()
truss = js.problems.truss
x = js.latin_hypercube(truss.inputs, 80, key=jax.random.key(0))
y = truss(x)
samples = js.sobol_design(truss.inputs, 4096, key=jax.random.key(1))
pce = js.PCE(truss.inputs, degree=2)


def padded_risk(y, chord_factor):
    """The deflection's AVaR with thicker chords, plus the surrogate's held-out error."""
    safe = js.fit(js.Conservative(pce, js.ICX()), x, y)
    thicker = samples.at[:, truss.inputs.names.index("A1")].multiply(chord_factor)
    return js.AVaR(0.9)(safe(thicker)) + js.cross_validate(pce, x, y).rmse


pipeline = jax.jit(jax.value_and_grad(padded_risk, argnums=(0, 1)))
risk, (by_run, by_factor) = pipeline(y, 1.05)
print(f"AVaR plus held-out error: {1000 * risk:.2f} mm")
print(f"Chords 1 % thicker change it by {10 * by_factor:.2f} mm")
print(f"Run {np.argmax(np.abs(by_run))} has the most influence")

nudge = 1e-8 * np.random.default_rng(0).normal(size=80)
for slope, (change, step) in ((by_run @ nudge, (nudge, 0.0)), (1e-6 * by_factor, (0.0, 1e-6))):
    difference = (pipeline(y + change, 1.05 + step)[0] - pipeline(y - change, 1.05 - step)[0]) / 2
    np.testing.assert_allclose(slope, difference, rtol=1e-4)
print("Both gradients match finite differences")
