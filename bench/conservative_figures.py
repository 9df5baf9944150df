"""The figures of the study of conservative surrogates."""

from matplotlib.figure import Figure

import jsurr as js


def tails(examples):
    quadratic = {name: each for name, each in examples.items() if name.endswith("degree 2")}
    figure = Figure(figsize=(11, 2.9 * len(quadratic)), layout="constrained")
    for part, name in zip(figure.subfigures(len(quadratic)), quadratic, strict=True):
        x, y, surrogates = quadratic[name]
        js.plot_tails(surrogates, x, y, figure=part)
        part.suptitle(name, fontweight="bold")
    return figure


def boxes(methods, errors):
    figure = Figure(figsize=(13, 6), layout="constrained")
    grid = figure.subplots(2, len(errors))
    for column, (name, found) in zip(grid.T, errors.items(), strict=True):
        for index, axes in enumerate(column):
            axes.axhline(0, color="grey", linewidth=1)
            axes.boxplot(found[:, :, index], whis=(5, 95), showfliers=False)
            axes.set_xticks(range(1, 5), methods if index else [], rotation=60, ha="right")
        column[0].set_title(
            name.replace(", 30", "\n30").replace(", 100", "\n100").replace(", 80", "\n80"), size=10
        )
    grid[0, 0].set_ylabel("against the runs")
    grid[1, 0].set_ylabel("against the truth")
    figure.suptitle("Relative error of the AVaR at 0.9: quartiles, and 5 to 95 % of the designs")
    return figure


def convergence(curves):
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    dimensions = sorted({dimension for dimension, _ in curves})
    panels = {
        "excess AVaR of the quantile fit": {"excess": "measured", "excess bound": "bound"},
        "mean squared error": {"FSD": "FSD", "ICX": "ICX", "bound": "bound"},
    }
    for row, dimension in zip(figure.subplots(len(dimensions), 2), dimensions, strict=True):
        degrees = [degree for d, degree in curves if d == dimension]
        for axes, (title, lines) in zip(row, panels.items(), strict=True):
            for key, label in lines.items():
                values = [curves[dimension, degree][key] for degree in degrees]
                axes.semilogy(degrees, values, "k--" if label == "bound" else "o-", label=label)
            axes.set(title=f"D = {dimension}: {title}", xlabel="degree", xticks=degrees)
            axes.legend()
    figure.suptitle("On the runs, in the median design")
    return figure


def draw(methods, errors, examples, curves, folder):
    tails(examples).savefig(folder / "tails.png", dpi=80)
    boxes(methods, errors).savefig(folder / "under-estimation.png", dpi=80)
    convergence(curves).savefig(folder / "convergence.png", dpi=80)
