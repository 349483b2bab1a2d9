"""One tree: its structure, growth and sizing."""
