"""The statistics behind every comparison. Importing scipy would cost several whole commands."""
