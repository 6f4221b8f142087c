"""One module per command, each with a Typer function named as the module.

All of them load for `hamfit --help`, so they import the API inside that function.
"""
