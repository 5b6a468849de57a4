"""A fuzzy-rule expert system that says what it does not know."""
