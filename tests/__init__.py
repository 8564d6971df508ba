"""Runar's tests."""
