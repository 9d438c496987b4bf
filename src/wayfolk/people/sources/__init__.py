"""Where people come from: a profile, a file of personas or an eqasim population."""
