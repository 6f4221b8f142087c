"""Batches, processes and result folders."""
