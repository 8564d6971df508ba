"""Entries, edges and sessions: the one write path and the one gate."""
