"""Where the grammar and the shipped rulebases are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

# A wheel has both folders inside the package, and a checkout has them beside it. They are not found
# by import, since Python started in a checkout takes its `rulesys/` whatever is installed.
_PARENT = _PACKAGE if (_PACKAGE / "grammar" / "rules.lark").exists() else _PACKAGE.parent

GRAMMAR_FILE = _PARENT / "grammar" / "rules.lark"
SHIPPED_FOLDER = _PARENT / "rulebases"
