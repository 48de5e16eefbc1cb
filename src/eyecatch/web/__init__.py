"""The HTTP front end: parse, call, show."""
