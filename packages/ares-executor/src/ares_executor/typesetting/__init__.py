"""Drawing figures and typesetting papers. The libraries for that are slow to import."""
