"""Named arrays, from the files of other programs. No physics."""
