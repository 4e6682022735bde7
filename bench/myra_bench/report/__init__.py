"""Results as JSON, and as a page that needs nothing else."""
