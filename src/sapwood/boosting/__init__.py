"""Histogram bins, losses and rounds."""
