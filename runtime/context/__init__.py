"""The history rules, as functions of values. Nothing here does I/O or reads a clock."""
