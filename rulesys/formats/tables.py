"""The one reader of patient tables."""

from pathlib import Path

import pandas as pd

from rulesys.model import RulesysError


def read_table(source: str | Path) -> pd.DataFrame:
    """Every cell as the text that was typed. Headers are kept as they are, even if they repeat."""
    try:
        rows = pd.read_csv(source, header=None, dtype=str, na_filter=False, encoding="utf-8-sig")
    except OSError as error:
        raise RulesysError(f"{source}: cannot read it: {error.strerror}") from None
    except ValueError as error:
        raise RulesysError(f"{source}: cannot read it as a table: {error}") from None
    return rows.iloc[1:].set_axis(list(rows.iloc[0]), axis=1).reset_index(drop=True)
