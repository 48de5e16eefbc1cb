"""DCN-V2: explicit feature crosses beside an MLP."""
