"""What a fitted model relies on, measured on data."""
