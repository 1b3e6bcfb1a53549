"""What agents propose in a `copilot` study, until a person accepts or rejects it."""
