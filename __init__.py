"""People's traffic posts in, a live map and alerts out, for any city."""
