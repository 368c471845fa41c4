"""Invented agencies' messages on invented maps, from `region build` to `annotate`, with the real models' spans."""

import json
import math

from tests.programs import roadpulse

STEP = 0.01

# Each town's streets run east, its avenues run north, and all of them cross.
TOWNS = [
    (
        ["Rua Doutor Quirino Bastos", "R VINTE E QUATRO DE MAIO", "Rua Nossa Senhora da Penha", "Trav. Ana Luz Prado"],
        ["Avenida Teles da Mata", "AV CEL APRIGIO VALADAO", "Estrada do Forte Velho"],
    ),
    (["Calle 12 Sur", "Calle 57B", "Calle 127D"], ["Carrera 9", "Avenida Primero de Abril", "Transversal 68F"]),
    (["Jalan Melati Raya", "Jalan Kyai Haji Danu Wirya"], ["Jalan Jenderal Wirawan", "Jalan Raya Cempaka"]),
]
BRIDGE = "Ponte da Vila do Sal", (0, 0.5, 0)

# A message, and its town, street and avenue.
MESSAGES = {
    "8h12 - Acidente entre carro e moto na Av. Teles da Mata x R. Dr. Quirino Bastos, sentido B/C.": (0, 0, 0),
    "SEMAFORO FORA DE OPERACAO NA AV. CEL. APRÍGIO VALADÃO COM R. 24 DE MAIO": (0, 1, 1),
    "QUEDA DE ARVORE - AV TELES DA MATA, 772 X R N SRA DA PENHA - VILA NOVA - SENTIDO CENTRO": (0, 2, 0),
    "Colisão no cruzamento da estrada do Forte Velho com a trav. Ana L. Prado, bairro Cristal.": (0, 3, 2),
    "Atropelamento na Aprígio Valadão com a Quirino Bastos. Trânsito com lentidão.": (0, 0, 1),
    "Caminhão em pane na Av. Teles da Mata, sentido bairro, próx. à Rua Vinte e Quatro de Maio.": (0, 1, 0),
    "Acidente na Av. Teles da Mata deixa o trânsito lento e bloqueia uma faixa junto à Rua Quirino Bastos": (0, 0, 0),
    "Acidente com feridos: ESTR FORTE VELHO & R QUIRINO BASTOS": (0, 0, 2),
    "Interferência interdita a Av. Teles da Mata, próximo a Pte Vila do Sal. Evite a região.": BRIDGE[1],
    "Incidente vial entre taxi y moto en la carrera 9 con calle 127 D sentido norte - sur.": (1, 2, 0),
    "Choque simple en la Av. 1 de Abril con Cll 12 sur, congestión en la zona": (1, 0, 1),
    "Accidente en la Tv. 68 F a la altura de la calle 57 B, sentido oriente - occidente": (1, 1, 2),
    "Choque entre dos buses en la Cra 9 # 57B-20": (1, 1, 0),
    "07.23 Lalin Jl. Jend Wirawan simpang Jl. Melati terpantau padat merayap": (2, 0, 0),
    "16.45 Kecelakaan di perempatan Jln Ry Cempaka - Jl.KH Danu Wirya, lalin macet": (2, 1, 1),
}


def lon_lat(town, street, avenue):
    return -50 + town * 0.2 + avenue * STEP, street * STEP


def features():
    def feature(name, kind, coordinates):
        return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": kind, "coordinates": coordinates}}

    yield feature(BRIDGE[0], "Point", lon_lat(*BRIDGE[1]))
    for town, (streets, avenues) in enumerate(TOWNS):
        for at, name in enumerate(streets):
            yield feature(name, "LineString", [lon_lat(town, at, -1), lon_lat(town, at, 4)])
        for at, name in enumerate(avenues):
            yield feature(name, "LineString", [lon_lat(town, -1, at), lon_lat(town, 4, at)])


def test_messages_in_portuguese_spanish_and_indonesian_are_put_at_their_crossings(tmp_path):
    (tmp_path / "map.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": list(features())}))
    roadpulse("region", "build", tmp_path / "towns.region", "--from", tmp_path / "map.geojson")
    done = roadpulse("annotate", "-", "--region", tmp_path / "towns.region", input="\n".join(MESSAGES))
    found = {line["text"]: line["locations"][:1] for line in map(json.loads, done.stdout.splitlines())}

    def is_right(spot, place):
        return math.dist((spot["lon"], spot["lat"]), lon_lat(*place)) < STEP / 100 and spot["precision_m"] <= 300

    assert {
        text: found[text] for text, place in MESSAGES.items() if not any(is_right(s, place) for s in found[text])
    } == {}
