"""X's API v2, through tweepy."""
