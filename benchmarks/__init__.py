"""Runar's benchmarks."""
