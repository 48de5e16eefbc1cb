"""The HTTP front ends, the workbench and the scoring endpoint: parse, call, show."""
