"""Least squares, noise models and covariance. No physics."""
