"""Named columns of numbers, from text and from other programs' files. No physics."""
