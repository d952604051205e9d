"""Real-time search agents."""
