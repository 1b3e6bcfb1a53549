"""The web console and the report. Every fact on a page is the answer to a catalog command."""
