"""Photos, files and voice messages on their way to a model."""
