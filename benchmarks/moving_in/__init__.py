"""Runs the real nanobot and OpenClaw on the emulators, and moves in from what they wrote."""
