"""Logistic regression: the baseline to beat."""
