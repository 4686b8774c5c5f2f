"""Who may do what: allow lists, pairing, and an admin's approval."""
