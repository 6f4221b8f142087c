"""Simulated training sets on disk."""
