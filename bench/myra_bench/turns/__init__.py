"""How often people are talked over, and how long they wait."""
