"""The handlers of the catalog's operations. Each gathers facts, commits and returns a view."""
