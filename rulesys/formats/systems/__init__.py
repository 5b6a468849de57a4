"""The files of other fuzzy tools."""
