"""The public estimators, which check parameters and orchestrate a fit."""
