"""The three figures of the ten-model study. The last two show each size's first design."""

import matplotlib.pyplot as plt
import numpy as np

MODELS = np.arange(1, 11)
COLOURS = plt.get_cmap("viridis")(np.linspace(0.1, 0.85, 4))


def _save(figure, path):
    figure.savefig(path, dpi=80)
    plt.close(figure)


def surfaces(functions, path):
    figure = plt.figure(figsize=(13, 6.5), layout="constrained")
    steps = np.linspace(0, 1, 120)
    unit = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    for index, (name, problem) in enumerate(functions.items(), 1):
        x = np.asarray(problem.inputs.from_unit(unit))
        grids = (np.reshape(each, (120, 120)) for each in (*x.T, np.asarray(problem(x))))
        axes = figure.add_subplot(
            2, 4, index, projection="3d", title=name, xlabel="x1", ylabel="x2"
        )
        axes.plot_surface(*grids, cmap="viridis", rcount=120, ccount=120, antialiased=False)
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.85)
    _save(figure, path)


def _grid(trials, columns, height):
    names = list(dict.fromkeys(trial.function for trial in trials))
    figure, grid = plt.subplots(
        len(names), columns, figsize=(13, height * len(names)), layout="constrained", squeeze=False
    )
    figure.supxlabel("model")
    return figure, dict(zip(names, grid, strict=True))


def boxes(trials, sizes, test_sizes, path):
    figure, rows = _grid(trials, len(sizes), 1.9)
    for trial in trials:
        axes = rows[trial.function][sizes.index(trial.runs)]
        for index, (size, colour) in enumerate(zip(test_sizes, COLOURS, strict=True)):
            style, fitted = {"color": colour}, np.isfinite(trial.true_rmse)
            axes.boxplot(
                trial.rmse[index][:, fitted],
                positions=MODELS[fitted] + 0.2 * (index - 1.5),
                widths=0.15,
                whis=(0, 100),
                patch_artist=True,
                label=f"{size:,} test points",
                boxprops={"facecolor": colour, "edgecolor": colour},
                **dict.fromkeys(("whiskerprops", "capprops", "medianprops"), style),
            )
        axes.set(title=f"{trial.function}, {trial.runs} runs", yscale="log", xlim=(0.4, 10.6))
        axes.set_xticks(MODELS, MODELS)
        axes.yaxis.set_minor_formatter(plt.NullFormatter())
        axes.set_ylim(top=max(axes.get_ylim()[1], 1.5), bottom=min(axes.get_ylim()[0], 0.09))
    figure.supylabel("RMSE over the function's standard deviation, on 100 test sets")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    _save(figure, path)


def bars(trials, sizes, path):
    figure, rows = _grid(trials, len(sizes), 1.6)
    for trial in trials:
        axes = rows[trial.function][sizes.index(trial.runs)]
        axes.bar(MODELS, trial.press, color=COLOURS[2], log=True, label="PRESS_RMS")
        axes.plot(MODELS, trial.true_rmse, "k_", markersize=16, mew=2, label="true RMSE")
        axes.set(title=f"{trial.function}, {trial.runs} runs", xticks=MODELS, xlim=(0.4, 10.6))
        axes.yaxis.set_minor_formatter(plt.NullFormatter())
        axes.set_ylim(top=max(1.3 * axes.get_ylim()[1], 1.5), bottom=min(axes.get_ylim()[0], 0.09))
    figure.supylabel("error over the function's standard deviation")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    _save(figure, path)


def draw(functions, trials, test_sizes, folder):
    folder.mkdir(exist_ok=True)
    surfaces(functions, folder / "surfaces.png")
    for dimension in sorted({trial.dimension for trial in trials}):
        first = [trial for trial in trials if (trial.dimension, trial.seed) == (dimension, 0)]
        sizes = sorted({trial.runs for trial in first})
        boxes(first, sizes, test_sizes, folder / f"rmse-{dimension}d.png")
        bars(first, sizes, folder / f"press-{dimension}d.png")
