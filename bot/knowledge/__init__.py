"""The knowledge folders: finding their files, indexing them, and searching the index."""
