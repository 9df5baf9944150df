"""``export``: a fitted model as code that needs no jsurr."""

import re

import jax
import numpy as np

from jsurr.checks.precision import require_x64
from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_instance
from jsurr.codegen.formula import as_formulas
from jsurr.codegen.source import Names, as_source
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.workflow.project import Project

FORMS = ("python", "c", "formula")


def export(fitted: Surrogate | Project, to: str = "python", *, name: str = "jsurr") -> str:
    """The text of a NumPy module, of a C99 file, or of a polynomial's formula.

    ``name`` starts the C file's symbols, so that several models can be linked together.

    Examples:
        >>> import jsurr as js
        >>> print(export(js.fit(js.ResponseSurface(2), [0, 1, 2, 3], [1, 2, 9, 22]), "formula"))
        y = 1
            - 2 * x1
            + 3 * x1^2
        <BLANKLINE>
    """
    require_x64()
    as_instance("fitted", fitted, Surrogate | Project, "the result of js.fit")
    form = FORMS[find_name(str(to), FORMS, "--to", "form")]
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise JsurrError(f'--name "{name}" is no C name. Use letters, digits and _.')
    if isinstance(fitted, Project):
        runs = fitted.runs
        surrogates, names = (
            fitted.surrogates,
            Names(runs.input_names, runs.output_names, runs.levels),
        )
    else:
        fitted.diagnostics.raise_failure("The fit")
        outputs, inputs = list(np.ndindex(fitted.output_shape)), fitted.dimension
        surrogates = [jax.tree.map(lambda leaf, q=q: np.asarray(leaf)[q], fitted) for q in outputs]
        titles = [f"y{q + 1}" for q in range(len(outputs))] if outputs[1:] else ["y"]
        names = Names([f"x{j + 1}" for j in range(inputs)], titles, [()] * inputs)
    return (
        as_formulas(surrogates, names)
        if form == "formula"
        else as_source(surrogates, names, form, name)
    )
