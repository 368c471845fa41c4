"""Made-up traffic posts about Colombo, as many as are wanted, and the same for the same seed."""

import json
import random
from datetime import UTC, datetime, timedelta

PLACES = """Borella, Maradana, Rajagiriya, Nugegoda, Maharagama, Dehiwala, Wellawatte, Bambalapitiya, Kollupitiya,
    Kirulapone, Battaramulla, Malabe, Kiribathgoda, Peliyagoda, Wattala, Kotahena, Dematagoda, Narahenpita, Kohuwala,
    Kottawa, Moratuwa, Kadawatha, Kelaniya, Pettah, Town Hall, Galle Road, Baseline Road, Ward Place, Marine Drive"""
SAYINGS = [
    "Heavy traffic at {}",
    "huge jam near {} towards {}",
    "Slow moving traffic from {} to {}",
    "{} is at a standstill, nothing is moving",
    "No traffic at {}",
    "{} was jammed but {} is clear",
    "Accident near {}, one lane blocked",
    "Road flooded at {}",
    "Is there any traffic at {}?",
    "Lunch in {} with friends & family <3",
    "The train to {} is late again",
]
ENDINGS = ["", " #lka", ". Avoid if you can", " 😩", ", {} minutes so far", " https://t.co/{:x}"]


def generate(count, seed=0, seconds_apart=40.0):
    dice, start = random.Random(seed), datetime(2024, 3, 4, tzinfo=UTC)
    places = [place.strip() for place in PLACES.split(",")]
    for number in range(count):
        text = dice.choice(SAYINGS).format(*dice.sample(places, 2)) + dice.choice(ENDINGS).format(number % 97 + 2)
        yield {
            "id": str(10**18 + seed * 10**9 + number),
            "created_at": (start + timedelta(seconds=number * seconds_apart)).isoformat(),
            "author": f"driver{dice.randrange(count // 3 + 1)}",
            "text": text,
        }


def recording(path, count, **options):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(post) + "\n" for post in generate(count, **options))
    return path
