"""Read a travel survey, and fit a profile to it."""
