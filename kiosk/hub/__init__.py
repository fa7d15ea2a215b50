"""Many scales and their hub: joining, and keeping in step."""
