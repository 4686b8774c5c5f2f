"""An agent and its loop: model calls, retries and fallback, recovery, spend and hooks."""
