"""X's API v2, through tweepy. Start at `source`."""
