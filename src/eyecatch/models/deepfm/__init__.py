"""DeepFM: a factorisation machine beside an MLP."""
