"""The commands evaluate, report, classify, regress and cluster."""

from argparse import Namespace
from typing import Any

import pandas as pd

from neolink.cli import file_flags, flag_kinds, flags, job_arguments
from neolink.cli.console import Console, table_lines
from neolink.cli.summary_text import rows_to_keep, show
from neolink.jobs import evaluation_job, node_learning_job, report_job
from neolink.jobs.run_summary import Summary, records

# Two tables, so that each fits 80 columns.
_OF_LISTS = ("precision", "recall", "mrr", "coverage")
_OF_ALL_PAIRS = ("auc", "average_precision")


def evaluate(args: Namespace, console: Console) -> None:
    options = job_arguments.with_sources(args, *flags.EVALUATING, *flags.LINK_MODEL)
    options["hidden_format"] = job_arguments.format_options(args, *file_flags.PAIR_FORMAT)
    with job_arguments.job_options(args, console, **options) as (source, options):
        summary, table = evaluation_job.evaluate(source, out=args.out, **options)
    findings = [] if args.out == "-" else _comparison(table)
    if console.quiet and not console.json and args.out is None:
        console.result(findings, None)
    show(console, summary, findings, {"evaluation": {"methods": records(table), **table.attrs}})


def report(args: Namespace, console: Console) -> None:
    of_job = flag_kinds.given(args, *flags.LINK_MODEL, *flags.RANKING)
    with job_arguments.job_options(args, console, **of_job) as (source, options):
        summary = report_job.report(source, **flag_kinds.given(args, *flags.REPORTING), **options)
    show(console, summary)


def classify(args: Namespace, console: Console) -> None:
    _predict(args, console, "classify")


def regress(args: Namespace, console: Console) -> None:
    _predict(args, console, "regress")


def cluster(args: Namespace, console: Console) -> None:
    summary, result = _learn(args, console, "cluster", k=args.k, label=args.only)
    [metrics] = records(pd.DataFrame([result.metrics.to_dict()]))
    data = {"metrics": metrics, "clusters": records(result.clusters)}
    show(console, summary, repr(result).splitlines(), data)


def _predict(args: Namespace, console: Console, task: str) -> None:
    summary, result = _learn(args, console, task, target=args.target)
    metrics = records(result.metrics.rename_axis("features"))
    findings = [f"Predicted by {result.model}. Cross-validated:", *table_lines(metrics)]
    show(console, summary, findings, {"model": result.model, "metrics": metrics})


def _learn(
    args: Namespace, console: Console, task: str, target: str | None = None, **learning: Any
) -> tuple[Summary, Any]:
    out = job_arguments.main_output(args)
    keep = rows_to_keep(bool(args.write or out), everything=args.file is not None)
    learning |= flag_kinds.given(args, *flags.node_learning("", ""))
    if columns := learning.pop("columns", None):
        args.properties = [*(args.properties or ()), *columns]
    own = {"name": learning.pop("name", None), "out": out, "keep": keep}
    with job_arguments.job_options(args, console, **own) as (source, options):
        return node_learning_job.learn(source, task, target, learning=learning, **options)


def _comparison(table: pd.DataFrame) -> list[str]:
    lists = [
        {"method": row["method"], "ndcg": f"{row['ndcg']:.3f}"}
        | {"95% interval": f"{row['ndcg_low']:.3f}-{row['ndcg_high']:.3f}"}
        | {name: f"{row[name]:.3f}" for name in _OF_LISTS}
        for row in records(table)
    ]
    pairs = [
        {"method": row["method"], "hits": row["hits"]}
        | {name: f"{row[name]:.3f}" for name in _OF_ALL_PAIRS}
        for row in records(table)
    ]
    bands: dict[str, dict[str, Any]] = {}
    for row in table.attrs["by_degree"]:
        bands.setdefault(row["method"], {"method": row["method"]})
        bands[row["method"]][row["degree"]] = f"{row['ndcg']:.3f}"
    split, attrs = table.attrs["split"], table.attrs
    return [
        f"{split[:1].upper()}{split[1:]}.",
        "",
        f"Lists of {attrs['k']}:",
        *table_lines(lists),
        "",
        f"All pairs; hits are among the best {attrs['n']:,}:",
        *table_lines(pairs),
        "",
        "NDCG by the source's degree:",
        *table_lines(list(bands.values())),
    ]
