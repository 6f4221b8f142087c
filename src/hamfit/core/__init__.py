"""Parameters, measurements, results and errors that every layer shares."""
