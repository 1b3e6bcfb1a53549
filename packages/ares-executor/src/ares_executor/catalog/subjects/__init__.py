"""One module for each subject, which declares its `SECTION` and imports nothing of it."""
