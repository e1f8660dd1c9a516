"""What users write: the automation model, and each platform's limits."""
