"""A flow in other processes and on other machines."""
