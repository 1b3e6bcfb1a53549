"""Seeing a study: what waits for a person, and the views behind the console and notebooks."""
