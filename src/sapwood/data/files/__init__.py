"""Reading files: their format, their layout and their rows."""
