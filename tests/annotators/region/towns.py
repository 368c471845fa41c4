"""An invented town on the equator, where a hundredth of a degree is 1,112 m either way.

0.04  Northgate             +--- Station Road
      |
0.02  +---- Mill Lane ------+ Weaver's Cross
      |  Harriet Okoro Ave  |
0.00  +===== Coast Road ====+========== Saltmarsh ========== Easterby
    36.00                 36.02           36.05               36.10
"""

import tempfile
from pathlib import Path

from roadpulse.annotators.region import file, load_region
from roadpulse.annotators.region.building import build
from roadpulse.annotators.region.building.features import Feature


def place(name, kind, lon, lat, *others, **more):
    return Feature(name, kind, [[(lon, lat)]], others, **more)


def road(name, *points, rank=2, others=()):
    return Feature(name, "road", [points], others, rank)


TOWN = [
    road("Coast Road", (36.05, 0), (36.10, 0), rank=1, others=["B7"]),
    road("Coast Road", (36.00, 0), (36.02, 0), (36.05, 0), rank=1),
    road("Eduardo de la Santa Cruz Avenue", (36.00, 0), (36.00, 0.04)),
    road("Harriet Okoro Avenue", (36.02, -0.001), (36.02, 0.02)),
    road("Mill Lane", (36.00, 0.02), (36.02, 0.02), rank=4),
    road("Station Road", (36.00, 0.04), (36.004, 0.04), rank=5),
    road("Station Road", (36.10, 0), (36.10, 0.004), rank=5),
    place("Weaver's Cross", "junction", 36.02, 0.02),
    place("Northgate", "suburb", 36.00, 0.041, "නෝර්ත්ගේට්"),
    place("Saltmarsh", "suburb", 36.05, 0.002),
    place("Saltmarsh Junction", "junction", 36.05, 0),
    place("Easterby", "suburb", 36.10, 0.001),
    place("Quillfeather Memorial College", "landmark", 36.07, 0.001),
]


def region_of(features, aliases=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "town.region")
        file.write(build(features, "town", timezone="Africa/Nairobi"), path)
        return load_region(str(path), aliases)
