"""A study: four searches, the winners on several seeds, and what follows from their results."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyhybrid.data import write_table
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.settings import to_settings
from pyhybrid.tuning.findings import Assessment, Paired, Study
from pyhybrid.tuning.plan import SCHEMES, Plan
from pyhybrid.tuning.pool import Pool, Task
from pyhybrid.tuning.searches import Search, run_searches
from pyhybrid.tuning.verdict import SCHEME_NAMES, judge, recommend
from pyhybrid.tuning.winners import winner_config

TABLE, REPORT = "study.csv", "report.html"
_SHOWN = ("model.conv", "model.layers", "model.hidden", "model.edge_embed_dim", "model.heads")


def run_study(plan: Plan, pool: Pool, folder: Path) -> Study:
    from pyhybrid.tuning.report import write_report

    searches = run_searches(plan, pool, folder)
    results = _retrain(plan, pool, folder, searches)
    keys = list(dict.fromkeys([*_SHOWN, *(key for search in searches for key in search.space)]))
    rows = [_row(*place, result, keys) for place, result in sorted(results.items())]
    header = [*dict.fromkeys(key for row in rows for key in row if key != "error"), "error"]
    write_table(folder / TABLE, header, (map(row.get, header) for row in rows))

    paired = _paired(results)
    scheme, reason = recommend(_scores(paired, "validation"))
    best = min(paired[scheme], key=lambda one: one.validation.error)
    study = Study(folder, rows, judge(_scores(paired, "test")), scheme, reason, best.run)
    dataset = pool.bench.dataset(plan.config_for(SCHEMES[-1], {}))
    write_report(folder / REPORT, study, paired, searches, dataset)
    for verdict in study.verdicts.values():
        log.info(f"{verdict.headline}. {verdict.text}")
    log.info(f"Recommended: scheme {scheme}, {SCHEME_NAMES[scheme]}, in {best.run.path}. {reason}")
    log.info(f"The report is {folder / REPORT}")
    return study


def _retrain(
    plan: Plan, pool: Pool, folder: Path, searches: list[Search]
) -> dict[tuple[int, int], Assessment | str]:
    """By scheme and seed, the assessment or the cause of a failure."""
    results: dict[tuple[int, int], Assessment | str] = {}

    def record(scheme: int, seed: int, result: Assessment | None, error: str) -> None:
        results[scheme, seed] = result or error
        outcome = f"done at epoch {result.run.metrics['epochs']}" if result else f"failed: {error}"
        log.info(f"Scheme {scheme}, seed {seed}: {outcome}")

    tasks = []
    for scheme, point in {search.scheme: search.winner() for search in searches}.items():
        # Not the seed of the trials: a winner was in part chosen for its luck with that one.
        for seed in range(plan.config.seed + 1, plan.config.seed + 1 + plan.search.seeds):
            config = winner_config(
                plan, scheme, point, folder / f"scheme-{scheme}/seed-{seed}", seed
            )
            tasks.append(Task("assess", (config,), functools.partial(record, scheme, seed)))
    log.info(f"Training the winners, {len(tasks)} runs in all")
    pool.run(lambda: tasks.pop() if tasks else None)  # attention first, as it takes longest
    return results


def _row(scheme: int, seed: int, result: Assessment | str, keys: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {"scheme": scheme, "seed": seed}
    if isinstance(result, str):
        return row | {"error": result}
    settings, metrics = to_settings(result.run.config), result.run.metrics
    settings |= {"model.heads": 0} if scheme < 3 else {}
    settings |= {"model.edge_embed_dim": 0} if scheme == 1 else {}
    row |= {key.partition(".")[2]: settings[key] for key in keys}
    row |= {key: metrics[key] for key in ("parameters", "epochs", "best_epoch")}
    for split in ("validation", "test"):
        row[f"{split}_error"] = getattr(result, split).error
        for target, figures in metrics[split].items():
            row |= {f"{split}_{target}_{k}": x for k, x in figures.items() if k != "count"}
    return row | result.costs


def _paired(results: Mapping[tuple[int, int], Assessment | str]) -> Paired:
    """Of the seeds on which all four schemes have trained."""
    failures = {seed: cause for (_, seed), cause in results.items() if isinstance(cause, str)}
    paired: dict[int, list[Assessment]] = {scheme: [] for scheme in SCHEMES}
    for (scheme, seed), result in sorted(results.items()):
        if seed not in failures and not isinstance(result, str):
            paired[scheme].append(result)
    if not paired[1]:
        cause = next(iter(failures.values()))
        raise InputError(f"no seed has trained in all four schemes (see {TABLE}): {cause}")
    return paired


def _scores(paired: Paired, split: str) -> dict[int, list[Any]]:
    return {scheme: [getattr(one, split) for one in seeds] for scheme, seeds in paired.items()}
