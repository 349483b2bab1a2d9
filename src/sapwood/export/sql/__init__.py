"""Any model as SQL."""
