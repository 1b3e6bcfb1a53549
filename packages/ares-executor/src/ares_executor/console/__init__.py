"""The console's side of the world: its list of studies, and the plugin for agent-console."""
