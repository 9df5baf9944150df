"""How many of the UCI sets' held-out rows lie within their 90 % prediction intervals."""

import jax
import numpy as np
import pandas as pd

import jsurr as js
from bench.tables import print_header, print_row
from bench.uci import SETS, split

MODELS = (js.ResponseSurface(2), js.Kriging("matern52"), js.Auto())


def main():
    js.enable_x64()
    print_header("data", "new points", *(model.label for model in MODELS))
    for name in SETS:
        (training, (x, y)), cells = split(name), []
        for model in MODELS:
            project = js.Project.fit(pd.DataFrame(np.column_stack(training)), model=model)
            found = project.predict(pd.DataFrame(x))
            half = (found.y_high - found.y).median()
            covered = np.mean((found.y_low <= y) & (y <= found.y_high))
            cells.append(f"{100 * covered:.1f} % within ±{half:.3g}")
        print_row(name, len(y), *cells)
        jax.clear_caches()


if __name__ == "__main__":
    main()
