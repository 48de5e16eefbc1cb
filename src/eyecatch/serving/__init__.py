"""A model at work: its bundle, what has been added to it since, and the state of a server."""
