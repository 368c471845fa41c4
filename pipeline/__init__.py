"""The CAS, and the flow of annotators that fills it."""
