"""Each gate with the facts from the world that it binds. The rules are in the core."""
