"""Densities, camera frames and positions."""
