"""The operations that the web console, the report and the agent-console plugin are made of."""
