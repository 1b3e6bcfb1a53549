"""What outlives a study: lessons from earlier ones, its own archive, and proposed skills."""
