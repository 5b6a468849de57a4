"""The commands and the REPL: the only code that prints."""
