"""The methods and studies of the two source papers."""
