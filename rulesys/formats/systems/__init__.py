"""Other tools' fuzzy systems: MATLAB's `.fis`, IEC 61131-7 `.fcl` and fuzzylite's `.fll`."""

from rulesys.formats.systems.importing import Imported
from rulesys.formats.systems.reading import parse_system, read_system
from rulesys.formats.systems.writing import Exported, export_system
