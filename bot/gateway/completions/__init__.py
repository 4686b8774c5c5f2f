"""The agents behind OpenAI's Chat Completions format, for the clients that speak it."""
