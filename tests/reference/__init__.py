"""Slow and obvious versions of what sapwood computes, and seeded tables to compare them on."""
