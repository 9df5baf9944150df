import io

import numpy as np
import pytest

import jsurr as js


def test_the_curves_are_the_samples_and_names_stay_text():
    x, y = np.arange(5.0), np.array([4, 1, np.nan, 3, 2])
    figure = js.plot_tails({r"_$\bad$": lambda x: x[:, 0] + 10}, x, y, name=r"$\worse$")
    figure.savefig(io.BytesIO())
    functions, averages, excess = figure.axes
    assert set(functions.lines[1].get_xdata()) == {10, 11, 13, 14}
    assert averages.lines[0].get_ydata()[[0, -1]].tolist() == pytest.approx([2.5, 4])
    assert excess.lines[1].get_ydata()[[0, -1]].tolist() == pytest.approx([9.5, 10])
    assert r">_$\bad$</text>" in figure._repr_svg_()
    with pytest.raises(ValueError, match="one output at a time"):
        js.plot_tails(np.sin, x, np.c_[y, y])
