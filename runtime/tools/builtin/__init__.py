"""The tools that come with Longthread."""
