import numpy as np
import pandas as pd
import pytest

import jsurr as js


def runs(count, seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, count))
    return pd.DataFrame({"a": a, "b": a + 0.1 * b, "y": 2 * a + 0.3 * noise})


@pytest.fixture(scope="module")
def project():
    return js.Project.fit(runs(200, 0), model="linear")


def test_intervals_cover_new_runs_and_few_of_those_extrapolate(project):
    new = runs(5000, 1).set_index(np.arange(5000) + 7)
    table = project.predict(new[["b", "a"]].rename(columns=str.upper), level=0.8)
    assert list(table) == ["a", "b", "y", "y_low", "y_high", "extrapolates", "why"]
    assert new.y.between(table.y_low, table.y_high).mean() == pytest.approx(0.8, abs=0.06)
    assert table.extrapolates.mean() < 0.04
    np.testing.assert_array_equal(project(new)[:, 0], table.y)


def test_rows_that_extrapolate_are_marked_and_get_no_interval(project):
    table = project.predict(pd.DataFrame({"a": [0, 30, 1], "b": [0, 0, -1]}))
    assert table.why.tolist() == ["", "beyond the range of a", "far from every run"]
    assert table.extrapolates.tolist() == table.y_high.isna().tolist() == [False, True, True]


def test_a_hole_where_the_runs_failed_is_extrapolation():
    data = pd.DataFrame({"a": np.linspace(0, 1, 200)})
    data["y"] = data.a.where(abs(data.a - 0.5) > 0.1)
    table = js.Project.fit(data, model="linear").predict(pd.DataFrame({"a": [0.2, 0.5]}))
    assert table.extrapolates.tolist() == [False, True]


def test_a_level_that_the_runs_cannot_support(project):
    table = project.predict(runs(5, 2), level=0.999)
    assert table.y_high.isna().all()
    assert "Too few runs" in " ".join(table.attrs["remarks"])


def test_a_conservative_fit_that_was_asked_for_makes_the_predictions():
    data = runs(200, 0)
    table = js.Project.fit(data, model="linear", conservative="fsd").predict(data)
    assert (np.sort(table.y) >= np.sort(data.y)).all()
    assert not (np.sort(table.y_estimate) >= np.sort(data.y)).all()


@pytest.mark.parametrize(
    "content", ["1,1.1", "B;A\n1,1;1", "run a b note\n1 1 1.1 new", "Points\n\na,b,y\n1,1.1,\n"]
)
def test_points_as_people_type_them(project, tmp_path, content):
    (tmp_path / "new.csv").write_text(content)
    assert project.predict(tmp_path / "new.csv").y[0] == pytest.approx(project([1, 1.1])[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n1\n2", 'no column "b"'),
        ("1,2,3,4", "no header and 4 columns"),
        ("a,b\n1,\n2,3", 'row 2, column "b": the cell is empty'),
        ("a b\n7 1 2\n8 1 2", "row 1: 2 cells, where the table has 3.*If it is the header"),
    ],
)
def test_mistakes(project, tmp_path, content, message):
    (tmp_path / "new.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        project.predict(tmp_path / "new.csv")


def test_a_point_is_matched_by_name_in_any_form():
    x = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"])
    project, point = (
        js.Project.fit(x.assign(y=x.a + 10 * x.b), model="linear"),
        {"b": 0.5, "a": 0.25},
    )
    for given in (point, pd.Series(point)):
        np.testing.assert_allclose(project(given), [5.25])
        np.testing.assert_allclose(project.predict(given).y, [5.25])
    np.testing.assert_allclose(project({"b": [0.5, 0], "a": [0.25, 1]}), [[5.25], [1]])
    np.testing.assert_allclose(project.surrogates[0](pd.DataFrame([point])), [5.25])
