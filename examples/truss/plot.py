"""Draw the manual's picture of the truss: each run beside its held-out prediction."""

from pathlib import Path

import jsurr as js

js.enable_x64()
folder = Path(__file__).parent
project = js.Project.fit(folder / "runs.csv", folder / "problem.toml", model="auto")
plot = js.plot_validation(project.runs.y[:, 0], project.outputs[0].errors, name="deflection [m]")
plot.savefig("truss.png", dpi=90)
