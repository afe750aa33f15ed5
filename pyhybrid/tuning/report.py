"""Writes a study's report: one HTML file that needs nothing beside it."""

import collections
from collections.abc import Sequence
from pathlib import Path

import jinja2

from pyhybrid.data import Dataset
from pyhybrid.files import write_atomically
from pyhybrid.tuning import figures, tables
from pyhybrid.tuning.findings import Paired, Study
from pyhybrid.tuning.searches import Search
from pyhybrid.tuning.verdict import INGREDIENTS, SCHEME_NAMES

_MOST_PLOTTED = 3  # targets
_COSTS = {
    "training_cpu_seconds": "Training, CPU seconds",
    "training_seconds": "Training, seconds",
    "graphs_per_cpu_second": "Predictions per CPU second",
    "graphs_per_second": "Predictions per second",
    "peak_memory_mb": "Peak memory, MB",
}


def write_report(
    path: Path, study: Study, paired: Paired, searches: Sequence[Search], dataset: Dataset
) -> None:
    first, plan = paired[1][0], searches[0].plan
    runs = [one for seeds in paired.values() for one in seeds]
    # The processor's time says nothing of a GPU, and the clock's little of a shared machine.
    unplotted = ("training_seconds", "graphs_per_second") * (not first.on_gpu)
    costs = {
        key: title
        for key, title in _COSTS.items()
        if all(one.costs[key] is not None for one in runs) and not (first.on_gpu and "cpu" in key)
    }
    plotted = {key: title for key, title in costs.items() if key not in unplotted}
    times = tables.median_costs(paired, next(iter(plotted)))
    trials = {s.scheme: [s.trials[number] for number in sorted(s.trials)] for s in searches}
    shown = [i for i, o in enumerate(first.outcomes) if len(o.labelled()[0])][:_MOST_PLOTTED]
    targets = [outcome.target.name for outcome in first.outcomes]
    data = Path(str(plan.config.data)).name
    template = Path(__file__).with_name("report.html").read_text("utf-8")
    page = jinja2.Template(
        template, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    ).render(
        study=study,
        data=data.partition(".")[0] or data,
        targets=targets,
        splits={name: len(indices) for name, indices in dataset.splits.items()},
        skipped=len(dataset.skipped),
        plan=plan,
        seeds=len(paired[1]),
        figure=first.test.name,
        on_gpu=first.on_gpu,
        names=SCHEME_NAMES,
        colours=figures.COLOURS,
        encoders={scheme: seeds[0].run.metrics["encoders"] for scheme, seeds in paired.items()},
        time_ratios={
            name: sum(times[b] for _, b in pairs) / max(sum(times[a] for a, _ in pairs), 1e-9)
            for name, (_, pairs) in INGREDIENTS.items()
        },
        recommended_run=study.run.path.relative_to(study.path),
        failures=[row for row in study.rows if "error" in row],
        spaces={search.scheme: search.space for search in searches},
        statuses={s: collections.Counter(t.status for t in own) for s, own in trials.items()},
        configurations=tables.configuration_table(study.rows),
        metrics=tables.metric_tables(paired),
        costs=tables.cost_table(paired, costs),
        effects_plot=figures.plot_effects(study.verdicts, first.test.name),
        costs_plot=figures.plot_costs(paired, plotted, first.test.name),
        prediction_plots={targets[i]: figures.plot_predictions(paired, i) for i in shown},
        sizes_plot=figures.plot_sizes(paired, shown),
        trials_plot=figures.plot_trials(trials) if any(trials.values()) else None,
    )
    write_atomically(path, page)
