"""The configuration: its models, and reading it with errors that an admin can act on."""
