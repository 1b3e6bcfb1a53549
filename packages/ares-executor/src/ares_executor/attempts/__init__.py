"""Queueing attempts and reading their records, for every handler that runs some."""
