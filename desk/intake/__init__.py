"""What happens to a message before the rules see it: order, credit, duplicates and lateness."""
