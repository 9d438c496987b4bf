"""Turn a planner's sentence into a scenario. The model picks out words, and code does the sums."""
