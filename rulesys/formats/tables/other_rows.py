"""Rows that are no patients: empty ones, and the headers of joined exports."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulesys.engine.inputs.names import split_header
from rulesys.formats.tables.cells import matching, whole
from rulesys.formats.tables.summary_rows import MOST_SUMMARIES, summary_labels
from rulesys.model import RulesysError
from rulesys.model.names import header_key, name_key

_HEADERS_COMPARED = 40


def patient_rows(headers: Sequence[str], blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Without empty rows and repeated headers. The last block has any rows of totals whole."""
    stems = [split_header(header)[0] for header in headers[:_HEADERS_COMPARED]]
    words = "|".join(re.escape(word) for stem in stems for word in re.findall(r"\w+", stem)[:1])
    pending, done = None, 0
    for block in blocks:
        empty = np.arange(len(block))
        for cells in block.columns:
            if len(empty):
                among = cells if len(empty) == len(cells) else cells.take(empty)
                empty = empty[np.asarray(pc.equal(pc.ascii_trim_whitespace(among), ""), bool)]
        block = _without(block, empty)
        if len(headers) > 1 and words:
            block = _without(block, _repeated_headers(headers, words, block, done))
        done += len(block)
        if pending is not None and len(block) <= MOST_SUMMARIES and summary_labels(block):
            block = pa.concat_tables([pending, block])
        elif pending is not None and len(block):
            yield pending
        pending = block if len(block) or pending is None else pending
    if pending is not None:
        yield pending


def _without(block: pa.Table, rows: Sequence[int] | np.ndarray) -> pa.Table:
    return block.filter(~np.isin(np.arange(len(block)), rows)) if len(rows) else block


def _repeated_headers(headers: Sequence[str], words: str, block: pa.Table, done: int) -> list[int]:
    """`words` is a pattern for the headers' first words. A header that differs is an error."""
    first, *others = [at for at, header in enumerate(headers) if header]
    rows = np.arange(len(block))
    for at in (first, *others[:3]):
        if len(rows) > (0 if at == first else 100):
            among = whole(block[at] if at == first else block[at].take(rows))
            rows = rows[matching(among, rf"(?i)^[^\pL\pN]*(?:{words})")]
    repeated: list[int] = []
    stems = {header_key(split_header(header)[0]) for header in headers} if len(rows) else set()
    for row in rows.tolist():
        cells = [" ".join(column[row].as_py().lstrip("\ufeff").split()) for column in block.columns]
        pairs = zip(cells, headers, strict=True)
        if not (odd := [(c, h) for c, h in pairs if name_key(c.strip('"')) != name_key(h)]):
            repeated.append(row)
            continue
        named = {header_key(split_header(cell)[0]) for cell in cells} & stems
        if len([stem for stem in named if stem and not stem.isdigit()]) > max(len(stems) / 2, 1):
            raise RulesysError(
                f"row {done + row - len(repeated) + 1:,} is a second header, which has "
                f"`{odd[0][0]}` where the first has `{odd[0][1]}`; keep the two exports in "
                "separate files, or give them the same columns and units"
            )
    return repeated
