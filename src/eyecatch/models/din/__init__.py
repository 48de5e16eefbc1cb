"""DIN: attention over the ids that a user clicked."""
