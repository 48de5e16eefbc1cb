"""DICM: DIN, with the images, text or audio of the candidate and of what the user clicked."""
