"""Meshes, bases and eigenstates."""
