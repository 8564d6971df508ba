"""Which projects go to which remote, and running the engine for them."""
