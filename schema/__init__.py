"""Numbered SQL migrations, one folder for each database."""
