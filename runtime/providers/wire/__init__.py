"""What every wire format shares: HTTP, server-sent events, faults and message order."""
