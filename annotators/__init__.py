"""What a post says about the roads, and where."""
