"""What fills the trap."""
