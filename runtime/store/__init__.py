"""All that is kept on disk, and all SQL."""
