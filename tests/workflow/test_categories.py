import numpy as np
import pytest
from scipy import optimize, stats

import jsurr as js
from jsurr import testing

PROBLEM = """
[inputs.load]
distribution = "normal"
mean = 0
std = 1

[inputs.wood]
distribution = "category"
levels = ["oak", "pine", "ash"]
probabilities = [0.6, 0.3, 0.1]
"""
SHARES, OFFSETS = np.array([0.6, 0.3, 0.1]), {"oak": 0.0, "pine": 2.0, "ash": 1.0}


def test_a_category_from_the_design_to_the_bound(tmp_path):
    (problem := tmp_path / "problem.toml").write_text(PROBLEM)
    runs = js.doe(problem, 100)
    assert runs.wood.value_counts().to_dict() == {"oak": 60, "pine": 30, "ash": 10}
    runs["sag"] = runs.load + runs.wood.map(OFFSETS)
    project, offsets = js.Project.fit(runs, problem, model="linear"), np.array([*OFFSETS.values()])

    [risk] = project.risk("quantile:0.9")["sag"]
    truth = optimize.brentq(lambda q: SHARES @ stats.norm.cdf(q - offsets) - 0.9, 0, 9)
    assert (risk.estimate, risk.upper) == pytest.approx((truth, truth), abs=0.02)
    between = SHARES @ (offsets - SHARES @ offsets) ** 2
    shares = project.sensitivity()["sag"]
    assert shares.total[1] == pytest.approx(between / (1 + between), abs=0.01)
    assert repr(shares).split("\n")[2].split()[0] == "load"
    assert set(project.suggest(5, "pof:3").wood) <= set(OFFSETS)

    with pytest.raises(ValueError, match='"elm" is not a known level'):
        project.predict(runs.replace("ash", "elm"))
    with pytest.raises(ValueError, match="level as 0, 1, 2"):
        project([0, 1.5])
    with pytest.raises(ValueError, match='no run succeeded with wood = "ash"'):
        js.Project.fit(runs[runs.wood != "ash"], problem)


def test_a_value_that_is_no_level_is_refused():
    with pytest.raises(js.FitError, match=r"row 3 .* none of its levels"):
        js.fit(js.WithCategories(js.ResponseSurface(0), {0: 2}), [0, 1, 1, 2], [0, 1, 2, 3])


def test_the_contract_where_it_leaves_the_levels_whole():
    case = testing.Case(js.WithCategories(js.ResponseSurface(1), {1: 3}))
    for points in (case.x, case.points):
        points[:, 1] = np.floor(3 * points[:, 1])
    for check in set(testing.CHECKS) - {
        testing.gradients_match_differences,
        testing.units_do_not_matter,
    }:
        check(case)
    assert js.fit(case.model, case.x, np.full(18, 2.5))(case.points).tolist() == [2.5] * 5
