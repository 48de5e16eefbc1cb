"""The public verbs, and all that spans packages. `eyecatch` exports them, each on first use."""
