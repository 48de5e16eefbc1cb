"""Two towers, whose vectors meet in one dot product."""
