"""The study itself: its question, its mode and where it stands."""
