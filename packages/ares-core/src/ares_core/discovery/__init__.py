"""How a program finds out what this release offers, and how to use it."""
