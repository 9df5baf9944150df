import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import linprog

from bench.optimum import least_distance
from jsurr.data.redundancy import first_equal_row
from jsurr.numerics.bounded_newton import Box, Quadratic, minimise_in_box
from jsurr.numerics.interior_point import HingeProblem, solve_hinge
from jsurr.numerics.inverses import cholesky_inverse
from jsurr.numerics.lagrangian import Round, augmented_lagrangian
from jsurr.runtime.batching import CPU_BATCH_FLOATS, batched_map
from jsurr.runtime.decay import decay
from jsurr.runtime.lapack import cholesky, solve_cholesky, solve_square

solve = jax.jit(solve_hinge)


@pytest.mark.parametrize("seed", range(5))
def test_interior_point_matches_nnls_on_hard_constraints(seed):
    random = np.random.default_rng(seed)
    rows = np.column_stack([np.ones(40), random.normal(size=(40, 5))])
    bounds = random.normal(size=40)
    found = solve(HingeProblem(np.ones(6), np.zeros(6), rows, bounds, np.full(40, 20.0))).point
    np.testing.assert_allclose(found, least_distance(rows, bounds), atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_interior_point_matches_highs_on_a_linear_programme(seed):
    random = np.random.default_rng(seed)
    rows, bounds = random.normal(size=(40, 6)), random.standard_cauchy(40)
    prices = random.uniform(0, 0.2, 40)
    slope = 0.3 * prices @ rows
    found = solve(HingeProblem(np.zeros(6), slope, rows, bounds, prices)).point
    limits = [(None, None)] * 6 + [(0, None)] * 40
    exact = linprog(np.r_[slope, prices], -np.hstack([rows, np.eye(40)]), -bounds, bounds=limits)
    np.testing.assert_allclose(found, exact.x[:6], atol=1e-7)


def test_augmented_lagrangian_projects_onto_a_disc():
    def problem(point, width):
        cost = (point["x"] - 3) ** 2 + (point["y"] - 4) ** 2
        return cost / 2, jnp.stack([1 - point["x"] ** 2 - point["y"] ** 2, point["x"] + 5])

    start = {"x": jnp.zeros(()), "y": jnp.zeros(())}
    found = augmented_lagrangian(problem, start, Round(jnp.ones(10), jnp.full(10, 5.0)), 25)[0]
    np.testing.assert_allclose([found["x"], found["y"]], [0.6, 0.8], atol=1e-5)


def test_bounded_search_finds_the_deeper_well_and_respects_its_box():
    def wells(p):
        return 10 * (p[0] ** 2 - 1) ** 2 + 3 * p[0] + (p[1] - 5) ** 2

    def objective(p):
        return Quadratic(wells(p), jax.grad(wells)(p), jnp.diag(jnp.array([60.0, 2.0])))

    box = Box(jnp.array([-3.0, -3.0]), jnp.array([3.0, 3.0]))
    point, free = minimise_in_box(objective, jnp.array([[1.2, 0.0], [-0.5, 0.0]]), box)
    np.testing.assert_allclose(point, [np.roots([40, 0, -40, 3]).min(), 3.0], atol=1e-5)
    assert free.tolist() == [True, False]


def test_blocked_inverse():
    root = np.random.default_rng(0).normal(size=(601, 601))
    matrix = root @ root.T + 601 * np.eye(601)
    found = jax.jit(cholesky_inverse)(np.linalg.cholesky(matrix))
    np.testing.assert_allclose(found @ matrix, np.eye(601), atol=1e-12)


@pytest.mark.parametrize("per_batch", [1, 3, 100])
def test_batched_map_equals_vmap(per_batch):
    items = jnp.arange(14.0).reshape(7, 2)
    found = batched_map(lambda row: (row.sum(), row**2), items, CPU_BATCH_FLOATS // per_batch)
    np.testing.assert_array_equal(found[0], items.sum(axis=1))
    np.testing.assert_array_equal(found[1], items**2)


def test_decay_is_the_exponential_to_a_rounding():
    s = np.append(np.geomspace(1e-20, 699, 10_000), [0, 1e3, np.inf, np.nan])
    np.testing.assert_allclose(jax.jit(decay)(s), np.exp(-s), rtol=4e-16)


def test_decay_in_a_block_of_64_bits_within_a_program_of_32():
    def in_64_bits(s):
        with jax.enable_x64(True):
            return decay(s.astype(float)).astype(s.dtype)

    s = np.float32([0.5, 1, 2])
    with jax.enable_x64(False):
        np.testing.assert_allclose(jax.jit(in_64_bits)(s), np.exp(-s), rtol=1e-6)


def test_solves_and_their_derivatives_match_jaxs_own_in_a_batch():
    roots, vector = np.random.default_rng(0).normal(size=(3, 4, 4)), np.arange(4.0)

    def curvatures(solve):
        def total(root):
            return jnp.sum(solve(root @ root.T + jnp.eye(4), vector) ** 2)

        return jax.jit(jax.vmap(jax.hessian(total)))(roots)

    for solve in (solve_square, lambda matrix, vector: solve_cholesky(cholesky(matrix), vector)):
        np.testing.assert_allclose(curvatures(solve), curvatures(jnp.linalg.solve), atol=1e-10)


@pytest.mark.parametrize(("platform", "loops"), [("cpu", True), ("cuda", False)])
def test_a_batch_of_solves_is_a_loop_only_where_it_is_lowered_for_a_cpu(platform, loops):
    solve = jax.vmap(jax.vmap(lambda matrix: solve_cholesky(cholesky(matrix), jnp.ones(4))))
    program = jax.jit(solve).trace(np.ones((2, 3, 4, 4))).lower(lowering_platforms=(platform,))
    assert ("stablehlo.while" in program.as_text()) == loops


def test_equal_rows_are_found_as_by_comparing_every_pair():
    random = np.random.default_rng(0)
    rows, present = (
        random.integers(-1, 2, (300, 4)) * random.choice([-1.0, 1], (300, 1)),
        random.random(300) < 0.8,
    )
    same = np.all(rows[:, None] == rows[None], axis=2) & present[None]
    expected = np.where(present, np.argmax(same, axis=1), np.arange(300))
    np.testing.assert_array_equal(first_equal_row(rows, present), expected)
