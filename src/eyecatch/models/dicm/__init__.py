"""DICM: DIN, with the images of the candidate and of what the user clicked."""
