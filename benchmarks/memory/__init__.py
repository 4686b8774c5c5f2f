"""The data sets and the chat that `benchmarks/recall.py` measures with."""
