"""The desk: the part of roadpulse that does a traffic desk's job.

It takes annotated posts in order, drops duplicates, tracks incidents, runs the rules, and announces alerts.
`desk.py` is the way in.
"""
