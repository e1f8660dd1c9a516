"""Posts that belong to no automation."""
