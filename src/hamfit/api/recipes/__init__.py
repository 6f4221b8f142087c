"""What the command line and the page do with the options that they were given."""
