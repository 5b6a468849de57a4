"""What can be said about a rulebase: explanations, tests, checks and pictures."""
