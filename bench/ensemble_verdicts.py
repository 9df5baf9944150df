"""The numbers that confirm or refute each claim of the ten-model study."""

import itertools
from functools import partial

import jax
import numpy as np
from scipy.stats import spearmanr

from bench.tables import print_header, print_row
from jsurr.models.ensemble.weighting import RULES, normalised

CUBICS = [7, 8]


def _agreement(one, other):
    """Spearman's rank correlation, over the models that were fitted. Twins tie."""
    fitted = np.isfinite(one + other)
    return spearmanr(np.log(one[fitted]).round(6), np.log(other[fitted]).round(6)).statistic


def _regret(trial, estimates):
    """The true error of the model that looks best, over that of the best."""
    return trial.true_rmse[np.nanargmin(estimates, axis=-1)] / np.nanmin(trial.true_rmse)


@partial(jax.jit, static_argnums=0)
def _weights(rule, moments, usable):
    def one(moments):
        rmse = jax.numpy.sqrt(jax.numpy.diag(moments))
        divisors = jax.numpy.where(usable, rmse, 1.0)
        return normalised(RULES[rule](rmse, moments / divisors[:, None] / divisors[None], usable))

    return jax.vmap(one)(moments)


def _blend_regret(trial, rule, moments):
    """The geometric mean, over a batch of estimates, of the blend's error over the best model's."""
    usable = np.isfinite(np.diagonal(moments[0]) + trial.true_rmse)
    moments, truth = (
        np.where(np.outer(usable, usable), m, 0) for m in (moments, trial.true_moments)
    )
    weights = np.asarray(_weights(rule, moments, usable))
    errors = np.sqrt(np.einsum("si,ij,sj->s", weights, truth, weights))
    return _geometric_mean(errors / np.nanmin(trial.true_rmse))


def _geometric_mean(values, axis=None):
    return np.exp(np.mean(np.log(values), axis=axis))


def _cells(values):
    return (f"{value:.3g}" if value < 1000 else f"{value:,.0f}" for value in values)


def report(trials, test_sizes):
    groups = {}
    for trial in trials:
        groups.setdefault((trial.dimension, trial.runs), []).append(trial)
    tests = [f"{size:,} points" for size in test_sizes]

    def table(titles, measure, summarise=np.median):
        print_header("inputs", "runs", *titles)
        for key, group in groups.items():
            print_row(*key, *_cells(summarise(np.array([measure(each) for each in group]), axis=0)))

    print("\nTrue error by model (median), and how many designs each model failed on")
    print_header("inputs", "runs", *range(1, 11))
    for key, group in groups.items():
        columns = np.array([each.true_rmse for each in group]).T
        cells = [f"{np.nanmedian(c):.2g}" if np.isfinite(c).any() else "-" for c in columns]
        failures = [
            f" ({n} failed)" * bool(0 < n < len(group)) for n in np.isnan(columns).sum(axis=1)
        ]
        print_row(*key, *map(str.__add__, cells, failures))

    print("\nRank correlation between design sizes (median), and how often the best model stays")
    print_header("inputs", "runs", "rank correlation", "same best model")
    for small, large in itertools.combinations(groups, 2):
        if small[0] == large[0]:
            pairs = [
                (a.true_rmse, b.true_rmse)
                for a, b in zip(groups[small], groups[large], strict=True)
            ]
            agreement = np.median([_agreement(*pair) for pair in pairs])
            stays = np.mean([b[np.nanargmin(a)] <= np.nanmin(b) * (1 + 1e-6) for a, b in pairs])
            print_row(small[0], f"{small[1]} and {large[1]}", f"{agreement:.2f}", f"{stays:.0%}")

    print("\nRank correlation with the true errors (median)")
    table(
        ["PRESS", *tests],
        lambda t: [
            _agreement(t.press, t.true_rmse),
            *(np.median([_agreement(each, t.true_rmse) for each in sets]) for sets in t.rmse),
        ],
    )
    print("\nSpread of the RMSE between test sets, as std over mean (median)")
    table(tests, lambda t: np.nanmedian(t.rmse.std(axis=1) / t.rmse.mean(axis=1), axis=1))
    print("\nError of the model that looks best over that of the best (geometric mean)")
    table(
        ["PRESS", *tests],
        lambda t: [_regret(t, t.press), *(_geometric_mean(_regret(t, sets)) for sets in t.rmse)],
        _geometric_mean,
    )
    print("\nThe cubics (median), and the largest relative gap between the two")
    table(
        ["PRESS over true RMSE", "true RMSE over the best model's", "true RMSE over std"],
        lambda t: (
            t.true_rmse[7] ** np.array([-1, 1, 1]) * [t.press[7], 1 / np.nanmin(t.true_rmse), 1]
        ),
    )
    print(f"{np.nanmax([abs(np.divide(*t.true_rmse[CUBICS]) - 1) for t in trials]):.1g}")
    print("\nA blend's error over the best model's (geometric mean)")
    rules = ("press", "diagonal", "optimal", "best")
    sources = ("leave-one-out", *tests[:2])
    table(
        [f"{rule}, {source}" for source in sources for rule in rules],
        lambda t: [
            _blend_regret(t, rule, moments)
            for moments in (t.press_moments[None], *t.test_moments[:2])
            for rule in rules
        ],
        _geometric_mean,
    )
