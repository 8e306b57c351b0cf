"""What picks a run's next steps: the protocol, the model, and a script."""
