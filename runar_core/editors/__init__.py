"""Wiring Runar into coding tools: their settings files and their guidance files."""
