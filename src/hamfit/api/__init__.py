"""The verbs that Python, the command line and the web page all call."""
