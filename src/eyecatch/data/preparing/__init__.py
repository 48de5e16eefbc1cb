"""Turns a spec's files into a dataset's folder. `build` gives the steps in order.

DuckDB does whatever needs all rows at once, and spills to disk. NumPy does the rest, a chunk at a
time. Columns go by fixed aliases (`user`, `time`, `c0`, `n0`), so no user's text is ever in SQL.
"""
