"""Clocks, peak memory, and the tables that the benchmarks write into the performance page."""

import json
import re
import resource
import time
from pathlib import Path

import jax

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
RESULTS = Path(__file__).with_name("results")


def timed(call):
    start = time.perf_counter()
    result = jax.block_until_ready(call())
    return result, time.perf_counter() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def times(ratio):
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 20 else 0}f}x"


def publish(name, data, header, rows):
    """Write ``results/name.json``, and the table between that name's marks in the page."""
    RESULTS.mkdir(exist_ok=True)
    rounded = json.loads(json.dumps(data), parse_float=lambda text: float(f"{float(text):.4g}"))
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items())
    (RESULTS / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows)]
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda _: "".join(["\n", *lines, "\n"]), PAGE.read_text(), 1))
