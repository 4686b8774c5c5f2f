"""Recurrence rules (RFC 5545): `text` reads and writes a `Rule`, `start` fixes where it counts
from, `times` expands it, and `cron` restates a cron line as rules.
"""
