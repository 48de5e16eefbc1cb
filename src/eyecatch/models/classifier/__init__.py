"""Classifying photos or clips, by a small CNN or by a head on frozen features."""
