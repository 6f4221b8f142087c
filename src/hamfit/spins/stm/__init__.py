"""The measurement: tunnelling, the line shape and the instrument."""
