"""The rulebases that load by name."""
