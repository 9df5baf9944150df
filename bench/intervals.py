"""How many of the UCI sets' held-out rows lie within their 90 % prediction intervals."""

import jax
import numpy as np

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
            low, high = js.fit(js.WithIntervals(model), *training).interval(x, 0.9)
            covered = np.mean((low <= y) & (y <= high))
            cells.append(f"{100 * covered:.1f} % within ±{(high - low)[0] / 2:.3g}")
        print_row(name, len(y), *cells)
        jax.clear_caches()


if __name__ == "__main__":
    main()
