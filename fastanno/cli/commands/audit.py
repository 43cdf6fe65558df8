"""`fastanno audit`."""

from collections import Counter
from typing import Annotated

import typer

from fastanno.cli.commands.annotate import write_page
from fastanno.cli.destinations import check_destination
from fastanno.cli.options import (
    DEFAULT_STORE,
    Method,
    Output,
    OutputFormat,
    Report,
    Sources,
    Store,
    Workers,
    open_library,
)
from fastanno.cli.output import Layout, aligned, emit
from fastanno.cli.terminal import counted, finish, say
from fastanno.library.results import Finding

_FINDINGS = Layout[Finding](
    Finding._asdict, Finding._fields, lambda finding: [finding], lambda findings: aligned(Finding._fields, findings)
)


def audit(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    method: Method = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many findings of each kind to list.")] = 20,
    report: Report = None,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
) -> None:
    """List keywords that are probably wrong or missing, and copies whose keywords conflict.

    With no SOURCE: the store's tagged photos. Each is judged by what the other photos teach. Nothing is changed.

    \b
      fastanno audit --report audit.html
      fastanno audit ~/Pictures/2019 --top 100 --output findings.csv
    """
    check_destination(output, sources or ())
    check_destination(report, [*(sources or ()), output])
    findings = open_library(store, workers).audit(*sources or (), method=method, top=top)
    if report:
        write_page(report, findings.review(), "Audit", workers)
    emit(findings, _FINDINGS, form, output)
    kinds = Counter(finding.kind for finding in findings)
    say(
        f"Listed {kinds['wrong']:,} probably wrong, {kinds['missing']:,} probably missing, "
        f"and {counted(kinds['conflict'], 'conflict')} between copies."
    )
    finish(findings.failures)
