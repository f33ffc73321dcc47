"""How good, how fair and how stable a model's answers are."""
