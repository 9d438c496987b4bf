"""The street network, and how points join it."""
