"""Cells from the containers that hold a table in memory."""
