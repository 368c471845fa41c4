"""Each service's way of writing a post, read the same live and from a file."""
