"""The things that roadpulse talks about, as plain typed values, and the tree of errors."""
