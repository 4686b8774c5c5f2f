"""From a stored reply to its platform: delivery, pacing, previews and splitting."""
