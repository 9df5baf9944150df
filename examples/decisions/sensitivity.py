"""What drives the truss's deflection? Writes sensitivity.png."""

import jax

import jsurr as js

js.enable_x64()
truss = js.problems.truss
x = js.latin_hypercube(truss.inputs, 200, key=jax.random.key(0))
surrogate = js.fit(js.SparsePCE(truss.inputs), x, truss(x))

js.plot_sensitivity(js.sobol(surrogate, truss.inputs)).savefig("sensitivity.png", dpi=110)
slopes = js.risk_gradient(surrogate, truss.inputs, js.AVaR(0.9))
for name, each, slope in zip(slopes.names, truss.inputs.distributions, slopes.by_std, strict=True):
    print(f"A tenth less scatter in {name} lowers the AVaR by {100 * slope * each.std:.2f} mm")
