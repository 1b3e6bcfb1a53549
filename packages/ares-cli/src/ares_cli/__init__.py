"""The `ares` command. It builds commands from the catalog, sends them and renders the answers."""
