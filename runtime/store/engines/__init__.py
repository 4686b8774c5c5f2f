"""What is particular to one database: connecting, committing, scrubbing and backups."""
