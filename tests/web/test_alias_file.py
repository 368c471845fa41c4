from roadpulse.annotators.region import load_region
from tests.web.sites import open_desk, served


def test_an_alias_file_that_goes_bad_is_explained_and_stops_nothing(tmp_path, caplog):
    file = tmp_path / "aliases.txt"
    region = load_region("colombo", file)
    file.mkdir()
    with open_desk(tmp_path) as desk, served(desk, region=region) as site:
        assert site.http.get("/api/unknown-places").json() == []
        answer = site.http.post("/api/aliases", json={"alias": "Zebra Corner", "name": "Borella"})
    assert (answer.status_code, "cannot be written" in answer.json()["detail"]) == (503, True)
    assert "aliases.txt cannot be read" in caplog.text
