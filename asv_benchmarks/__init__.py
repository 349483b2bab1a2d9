"""Benchmarks of sapwood: one catalogue of jobs, run by asv (`suite`) and by `compare`."""
