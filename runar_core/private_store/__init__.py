"""A password-protected Postgres on this machine's loopback."""
