"""The commands evaluate, report, classify, regress and cluster."""

from argparse import Namespace
from typing import Any

import pandas as pd

from neolink.cli import flag_kinds, flags, opening
from neolink.cli.console import Console, table_lines
from neolink.cli.summary_text import rows_to_keep, show
from neolink.jobs import node_learning, studies
from neolink.jobs.definition.options import checked
from neolink.jobs.session import Session
from neolink.jobs.summary import records

# Two tables, so that each fits 80 columns.
_OF_LISTS = ("precision", "recall", "mrr", "coverage")
_OF_ALL_PAIRS = ("auc", "average_precision")


def evaluate(args: Namespace, console: Console) -> None:
    options = opening.with_sources(args, *flags.EVALUATING)
    of_job = flag_kinds.given(args, *flags.LINK_MODEL) | {"n": options.pop("n", None)}
    with opening.job_options(args, console, **of_job) as (source, common):
        session = Session(source, outputs={"evaluation": args.out}, keep=0, **common)
        table = studies.evaluate(session, **options)
    findings = [] if args.out == "-" else _comparison(table)
    if console.quiet and not console.json and args.out is None:
        console.result(findings, None)
    show(
        console,
        session.summary,
        findings,
        {"evaluation": {"methods": records(table), **table.attrs}},
    )


def report(args: Namespace, console: Console) -> None:
    of_job = flag_kinds.given(args, *flags.LINK_MODEL, *flags.RANKING)
    model = of_job.pop("model", None)
    with opening.job_options(args, console, **of_job) as (source, common):
        session = Session(source, **common)
        studies.report(session, model=model, **flag_kinds.given(args, *flags.REPORTING))
    show(console, session.summary)


def classify(args: Namespace, console: Console) -> None:
    _predict(args, console, "classify")


def regress(args: Namespace, console: Console) -> None:
    _predict(args, console, "regress")


def cluster(args: Namespace, console: Console) -> None:
    session, result = _learn(args, console, "cluster", k=args.k, label=args.only)
    [metrics] = records(pd.DataFrame([result.metrics.to_dict()]))
    data = {"metrics": metrics, "clusters": records(result.clusters)}
    show(console, session.summary, repr(result).splitlines(), data)


def _predict(args: Namespace, console: Console, task: str) -> None:
    session, result = _learn(args, console, task, target=args.target)
    metrics = records(result.metrics.rename_axis("features"))
    findings = [f"Predicted by {result.model}. Cross-validated:", *table_lines(metrics)]
    show(console, session.summary, findings, {"model": result.model, "metrics": metrics})


def _learn(args: Namespace, console: Console, task: str, **options: Any) -> tuple[Session, Any]:
    out = opening.main_output(args)
    keep = rows_to_keep(bool(args.write or out), everything=args.file is not None)
    options |= flag_kinds.given(args, *flags.node_learning("", ""))
    checked({"random_state": options.get("random_state")})
    if columns := options.pop("columns", None):
        args.properties = [*(args.properties or ()), *columns]
    with opening.job_options(args, console) as (source, common):
        if args.file is None and "properties" in common:  # They are not the link model's.
            common["once"] = {"properties": common.pop("properties")}
        session = Session(source, outputs={"nodes": out}, keep=keep, **common)
        return session, node_learning.learn(session, task, **options)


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
