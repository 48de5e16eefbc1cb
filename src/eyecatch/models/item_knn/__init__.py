"""Item-to-item collaborative filtering."""
