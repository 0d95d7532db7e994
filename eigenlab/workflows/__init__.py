"""A file for each command. Only these join the stages."""
