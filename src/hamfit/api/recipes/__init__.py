"""The choices that the command line and the web page offer, and what they mean.

A field `max_bias` is the option `--max-bias`, so a recipe reads as the command that repeats it.
"""
