"""Spoken replies: a reply's words, their audio, and the voice note that follows the text."""
