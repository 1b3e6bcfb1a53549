"""The agent port: one way to call a model, whether it is a program or an endpoint."""
