"""Cross-validated comparisons of models, as short recipes describe them."""

from rulesys.studies.recipes import Recipe, read_recipe
from rulesys.studies.results import Study
from rulesys.studies.running import run_study
