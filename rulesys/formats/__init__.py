"""Patient tables, YAML patients and the files of other fuzzy tools."""
