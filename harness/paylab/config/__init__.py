"""What users write: config, scenario and sequence files."""
