"""`rulesys score`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rulesys.api import load
from rulesys.cli.common import FINDINGS, Data, Rules, counted, note
from rulesys.language.files import replacing
from rulesys.model import RulesysError


def score(
    rules: Rules,
    data: Data,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Write here.")] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Take inputs with no column as unknown.")
    ] = False,
) -> None:
    """Score a table of patients. The results follow its own columns."""
    import pandas as pd

    from rulesys.formats.frames import score_frame
    from rulesys.formats.tables import read_table

    system, table = load(rules), read_table(data)
    if out and out.exists() and out.samefile(data):
        raise RulesysError(f"{out}: this is the input; write the results to another file")
    try:
        results, invalid = score_frame(system.engine, table, partial=partial)
    except RulesysError as error:
        raise RulesysError(f"{data}: {error}") from None
    renamed = results.rename(columns={c: f"{c}_result" for c in results if c in table})
    scored = pd.concat([table, renamed], axis=1)
    if out:
        with replacing(out) as draft:
            scored.to_csv(draft, index=False)
    else:
        scored.to_csv(sys.stdout, index=False)
    note(f"{counted(len(table), 'patient')} scored")
    for output in system.model.outputs:
        counts = results[f"{output.name}_status"].value_counts()
        note(f"  {output.name}: " + ", ".join(f"{n:,} {s}" for s, n in counts.items() if n))
    for header, count in invalid.items():
        note(f"  column {header}: {counted(count, 'invalid value')}")
    if invalid:
        raise typer.Exit(FINDINGS)
