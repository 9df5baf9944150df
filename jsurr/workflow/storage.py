"""``save`` and ``load``, and the types that a file can hold."""

from pathlib import Path
from typing import Any, TypeVar, overload

import jax

from jsurr.analysis.study import Entry, Study
from jsurr.bounds.calibrated import CalibratedSurrogate
from jsurr.bounds.failed_runs import FailureSurrogate
from jsurr.bounds.grid import Grid
from jsurr.bounds.intervals import IntervalSurrogate
from jsurr.bounds.validated_fit import ValidatedFit
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_instance
from jsurr.conservative.certificate import Certificate
from jsurr.conservative.model import ConservativeSurrogate
from jsurr.conservative.smoothed_fit import Convergence
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.surrogate import Surrogate
from jsurr.data.axes import Axes
from jsurr.errors import JsurrError
from jsurr.inputs.bounded import Truncated
from jsurr.inputs.joint import Inputs
from jsurr.io.archive import encode, read_archive, write_archive
from jsurr.io.named_runs import NamedRuns
from jsurr.io.output_range import OutputRange
from jsurr.io.problem_file import DISTRIBUTIONS
from jsurr.kernels import PRODUCTS, RADIAL
from jsurr.models.ensemble.blend import Blend
from jsurr.models.ensemble.local_variance import LocalVariance, Outliers, VarianceField
from jsurr.models.gp.classifier import Chance
from jsurr.models.gp.inducing import InducedSurrogate, SparseProcess
from jsurr.models.gp.kernel_runs import Frame, KernelSum
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.regimes import TwoRegimes
from jsurr.models.gp.scaled_kernels import Interacting, Product, Radial, Ridged, Summed, WithSlopes
from jsurr.models.gp.warped_kriging import WarpedSurrogate
from jsurr.models.polynomial.basis import GradedBasis, Recurrence, SparseBasis
from jsurr.models.polynomial.chaos_moments import Reach
from jsurr.models.polynomial.least_squares import Chaos, Polynomial, Scatter
from jsurr.models.rbf import RBFSurrogate
from jsurr.models.wrappers.categories import Encoded
from jsurr.models.wrappers.in_range import Clipped
from jsurr.models.wrappers.log_output import Exponentiated
from jsurr.models.wrappers.subspace import ActiveSubspace, Projected
from jsurr.numerics.scaling import Scaling
from jsurr.workflow.outputs import ConservativeFit, FittedOutput
from jsurr.workflow.project import Project
from jsurr.workflow.settings import Settings

# The only types that a file can hold. A tag never changes, wherever its class moves.
_TYPES: dict[str, type] = {
    "active_subspace": ActiveSubspace,
    "axes": Axes,
    "blend": Blend,
    "calibrated": CalibratedSurrogate,
    "certificate": Certificate,
    "chance": Chance,
    "chaos": Chaos,
    "clipped": Clipped,
    "conservative": ConservativeSurrogate,
    "conservative_fit": ConservativeFit,
    "convergence": Convergence,
    "diagnostics": Diagnostics,
    "encoded": Encoded,
    "entry": Entry,
    "evidence": ValidatedFit,
    "exponentiated": Exponentiated,
    "failures": FailureSurrogate,
    "fitted_output": FittedOutput,
    "frame": Frame,
    "graded_basis": GradedBasis,
    "induced": InducedSurrogate,
    "inputs": Inputs,
    "interacting_kernel": Interacting,
    "intervals": IntervalSurrogate,
    "kernel_sum": KernelSum,
    "kriging": KrigingSurrogate,
    "levels": Grid,
    "local_variance": LocalVariance,
    "named_runs": NamedRuns,
    "outliers": Outliers,
    "output_range": OutputRange,
    "polynomial": Polynomial,
    "product_kernel": Product,
    "project": Project,
    "projected": Projected,
    "radial_kernel": Radial,
    "rbf": RBFSurrogate,
    "reach": Reach,
    "recurrence": Recurrence,
    "ridged_kernel": Ridged,
    "scaling": Scaling,
    "scatter": Scatter,
    "settings": Settings,
    "slope_kernel": WithSlopes,
    "sparse_basis": SparseBasis,
    "sparse_process": SparseProcess,
    "study": Study,
    "summed_kernel": Summed,
    "truncated": Truncated,
    "two_regimes": TwoRegimes,
    "variance_field": VarianceField,
    "warped": WarpedSurrogate,
    **DISTRIBUTIONS,
    **{f"{name}_factor": type(kernel) for name, kernel in PRODUCTS.items()},
    **{f"{name}_radial": type(kernel) for name, kernel in RADIAL.items()},
}


def can_save(surrogate: Surrogate) -> bool:
    try:
        encode(surrogate, _TYPES)
    except JsurrError:
        return False
    return True


def save(path: str | Path, surrogate: Surrogate | Project) -> None:
    """Write a fitted surrogate or project. A failed write leaves any earlier file whole."""
    as_instance("surrogate", surrogate, Surrogate | Project, "the result of js.fit")
    write_archive(Path(path), surrogate, _TYPES)


Stored = TypeVar("Stored", bound=Surrogate | Project)


@overload
def load(path: str | Path) -> Surrogate | Project: ...
@overload
def load(path: str | Path, kind: type[Stored]) -> Stored: ...
def load(path: str | Path, kind: Any = None) -> Surrogate | Project:
    """Read what ``save`` wrote. The predictions are the same to the last bit.

    With a ``kind``, such as ``js.Project``, a file that holds anything else is refused.
    """
    require_x64()
    found = read_archive(Path(path), _TYPES, _check_shapes)
    if kind is None or isinstance(found, kind):
        return found
    if kind is Project:
        raise JsurrError(
            f"{path}: it holds a surrogate but no runs. Make it with jsurr fit --save."
        )
    raise JsurrError(f"{path}: it holds a {type(found).__name__}, not a {kind.__name__}.")


def _check_shapes(found: Surrogate | Project) -> None:
    jax.eval_shape(lambda x: found(x), jax.ShapeDtypeStruct((found.dimension,), float))
