"""The runs beside their distributions: in other units than the problem's, or whole numbers."""

import itertools
from pathlib import Path

import jax
import numpy as np

from jsurr.bounds.plausible import plausible_values
from jsurr.data.ties import reject_unstated_ties
from jsurr.errors import JsurrError
from jsurr.io.named_runs import NamedRuns
from jsurr.io.problem_file import describe_distribution

# With this share of the runs far outside, a model of the table is not one of the problem.
PLAIN_MISMATCH = 0.5
# Over this many whole numbers, rounding moves an input by too little to mention.
MANY_STEPS = 100


def of_whole_numbers(runs: NamedRuns) -> list[str]:
    """A remark on the inputs that only their runs mark as such."""
    coarse = runs.is_whole & (np.ptp(runs.x, axis=0) < MANY_STEPS)
    if runs.inputs is not None or not coarse.any():
        return []
    names = ", ".join(itertools.compress(runs.input_names, coarse))
    return [
        f"Taken as whole numbers, as in every run: {names}. If values between them can occur, "
        "give the distributions with --problem."
    ]


def compare_with_problem(runs: NamedRuns, place: str, problem: str | Path | None) -> list[str]:
    """Stop at a plain mismatch. A few stray runs get a remark, and later no bound."""
    x = np.asarray(runs.x)[~np.isnan(runs.y).all(axis=1)]
    if runs.inputs is None or not len(x):
        return []
    try:
        reject_unstated_ties(x, runs.inputs)
    except JsurrError as error:
        raise JsurrError(f"{place}: {error}") from None
    plausible, remarks = jax.device_get(plausible_values(runs.inputs)), []
    outside, missed = plausible.far_outside(x), plausible.missed_by(x)
    for j, name in enumerate(runs.input_names):
        strays = x[outside[:, j], j]
        if runs.levels[j] or not (missed[j] or len(strays)):
            continue
        stated = describe_distribution(runs.inputs.distributions[j])
        if missed[j] or len(strays) >= PLAIN_MISMATCH * len(x):
            raise JsurrError(
                f'{place}, column "{name}": its runs go from {x[:, j].min():.4g} to '
                f"{x[:, j].max():.4g}, far outside its distribution in {problem}: {stated}. Give "
                "both the same units, or correct the distribution."
            )
        furthest = strays[np.argmax(np.abs(strays - np.median(x[:, j])))]
        remarks.append(
            f'In {len(strays)} of the {len(x)} runs, "{name}" lies far outside its distribution '
            f"({stated}), as far as {furthest:.4g}. There is no bound until those runs or the "
            "distribution are corrected."
        )
    return remarks
