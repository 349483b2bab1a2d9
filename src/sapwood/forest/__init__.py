"""Bags, out-of-bag predictions and quantiles."""
