"""Where should the next runs go? Writes runs.csv and next_runs.png."""

import numpy as np
from matplotlib.figure import Figure

import jsurr as js

js.enable_x64()
system, failure = js.problems.four_branch, js.FailureProbability(3.0)
model = js.Kriging("matern52")
result = js.refine(system, system.inputs, failure, "runs.csv", max_runs=60, model=model)
print(result.risk)

grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 150)] * 2), axis=-1)
figure = Figure(figsize=(6.5, 4.6), layout="constrained")
axes = figure.subplots(subplot_kw={"xlabel": "x1", "ylabel": "x2"})
limits = {"true limit": (system, "black"), "predicted limit": (result.surrogate, "C3")}
for label, (function, colour) in limits.items():
    axes.contour(*grid.T, function(grid.reshape(-1, 2)).reshape(150, 150).T, [3], colors=colour)
    axes.plot([], color=colour, label=label)
axes.plot(*result.x[:30].T, "o", label="first 30 runs")
axes.plot(*result.x[30:].T, "^", label="suggested runs")
figure.legend(loc="outside right upper")
figure.savefig("next_runs.png", dpi=110)
