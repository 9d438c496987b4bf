"""Homes, workplaces and other places, their hours, and zones."""
