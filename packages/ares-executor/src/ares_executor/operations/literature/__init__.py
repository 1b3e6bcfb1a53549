"""The handlers of the literature's commands. Those that reach a service import its client late."""
