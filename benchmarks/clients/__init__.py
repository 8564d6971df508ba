"""Real coding tools, wired by `runar setup`, run against a scripted model."""
