"""Exact decision trees, forests and boosting."""
