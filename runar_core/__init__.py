"""Runar: memory for AI coding tools."""

__version__ = "0.3.0"
