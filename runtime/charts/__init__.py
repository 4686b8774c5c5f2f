"""Rows into a picture, for the `chart` tool.

`table` reads the rows into a `Chart`, with `numbers` and `dates`. `drawing` and `fonts` import
matplotlib, so only the child process of `runtime.media` imports them.
"""
