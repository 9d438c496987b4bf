"""What a study file and a scenario file can say."""
