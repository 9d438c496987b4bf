"""How travel changed in real cities when something happened, and when that evidence applies."""
