"""Scheduled prompts."""
