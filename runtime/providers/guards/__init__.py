"""Wrappers around any provider, each of which adapts requests or answers in one way."""
