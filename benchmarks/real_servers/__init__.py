"""A real small model on real servers. `make real-servers` runs it."""
