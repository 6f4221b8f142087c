"""What a camera makes of a cloud."""
