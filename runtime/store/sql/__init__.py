"""The store's operations as SQL statements."""
