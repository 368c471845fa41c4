"""One file a command. Each reads its options, calls app/, and prints."""
