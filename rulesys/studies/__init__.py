"""Cross-validated comparisons from recipes."""
