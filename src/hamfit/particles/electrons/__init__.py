"""Kohn-Sham inversion of an electron density."""
