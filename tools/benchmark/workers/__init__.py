"""Programs that run in a peer's environment, each in a process of its own."""
