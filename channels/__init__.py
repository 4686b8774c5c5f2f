"""The platforms: their events come in as `Incoming`, and the outbox goes out through them."""
