"""Parsers for the files that microscopes write."""
