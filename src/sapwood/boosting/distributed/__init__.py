"""Boosting on a Dask DataFrame whose rows stay on the workers.

`reading` types the columns, `sharding` bins them and deals their rows out as `shard`s, and
`growing` runs the rounds on the client. Only `choosing` and `gathering` work without Dask.
"""
