"""The agent, with no knowledge of any platform."""
