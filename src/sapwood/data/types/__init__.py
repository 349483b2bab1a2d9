"""Typing columns: what each is in training, and reading it the same way later."""
