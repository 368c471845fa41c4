"""The geocoder: from the places that a post names to spots on the map.

`spans` mends the places that the tagger cut or missed, `toponyms` finds what each may mean, `meetings` finds where two
of them meet, and `resolve` puts those steps together.
"""
