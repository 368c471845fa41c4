"""The geocoder: from the places that a post names to spots on the map.

`spans` mends the places that the tagger cut or missed, `toponyms` finds what each may mean, `meetings` finds where two
of them meet, with the help of `crossings` and `grid`, and `resolve` puts those steps together. `wording` reads the
words around places, and `headings` works out which way traffic is going.
"""
