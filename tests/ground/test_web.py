import gzip
import sqlite3
from contextlib import closing

import pytest
from aircraft import INCIDENT, fire, jpeg, picture, write_journal

from emberhawk.errors import InputError
from emberhawk.ground.guard import is_loopback, kept_token
from emberhawk.ground.station import Station
from emberhawk.ground.tiles import open_tiles
from emberhawk.ground.web import create_app

TOKEN = "0123456789abcdef"
MARK = {"fire": ["hawk-1", INCIDENT, 1], "verdict": "false", "note": ""}
PICTURE = f"/api/picture?vehicle=hawk-1&incident={INCIDENT}&id=1&camera=rgb"
PRIVATE = ["/api/changes", "/export/fires.csv", PICTURE, "/page/main.js", "/tiles/0/0/0"]


@pytest.fixture
def station(tmp_path):
    journal = write_journal(tmp_path, fire(1), fire(2, 900), picture(1))
    return Station([], [journal], tmp_path / "ground", None)


def client_of(station, token=None, tiles=None):
    return create_app(station, tiles, token).test_client()


def write_tiles(path, tile):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE metadata (name, value)")
        db.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        db.execute("INSERT INTO metadata VALUES ('attribution', '<a href=x>&copy; Survey</a>')")
        db.execute("INSERT INTO tiles VALUES (3, 1, 5, ?)", [tile])
    return str(path)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8080"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_mark(station, headers):
    client = client_of(station)
    assert {client.get(path, headers=headers).status_code for path in PRIVATE} == {403}
    assert client.post("/api/marks", json=MARK, headers=headers).status_code == 403
    assert station.journal.marks() == []


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:8080", "[::1]:8080", "[::1]"])
def test_loopback_needs_no_token_and_cannot_be_framed(station, host):
    answer = client_of(station).get("/", headers={"Host": host})
    assert answer.status_code == 200
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


def test_beyond_loopback_everything_needs_the_token(station):
    assert not any(map(is_loopback, ["0.0.0.0", "", "::", "192.168.1.9", "truck"]))
    client = client_of(station, TOKEN)
    for path in ["/", "/?token=wrong", "/?token=é", *PRIVATE]:
        assert client.get(path).status_code == 403
    assert client.post("/api/marks", json=MARK).status_code == 403
    assert client.get(PICTURE, headers={"Authorization": f"Bearer {TOKEN}"}).data == jpeg()
    assert client.get(f"/?token={TOKEN}").headers["Location"] == "/"
    assert client.post("/api/marks", json=MARK).status_code == 204
    foreign = {"Origin": "http://localhost:3000"}
    assert client.post("/api/marks", json=MARK, headers=foreign).status_code == 403


def test_the_token_is_kept_private_and_a_weak_one_is_refused(tmp_path):
    assert kept_token(tmp_path) == kept_token(tmp_path)
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0
    (tmp_path / "token").write_text("")
    with pytest.raises(InputError, match="16 or more"):
        kept_token(tmp_path)


@pytest.mark.parametrize(
    ("asked", "status"),
    [
        ({"json": MARK | {"verdict": "maybe"}}, 400),
        ({"json": MARK | {"note": "x" * 1001}}, 400),
        ({"json": MARK | {"note": "\ud800"}}, 400),
        ({"json": MARK | {"fire": ["hawk-1", INCIDENT, 2**70]}}, 404),
        ({"data": "{", "content_type": "application/json"}, 400),
        ({"data": MARK}, 415),
    ],
)
def test_a_bad_mark_is_refused(station, asked, status):
    assert client_of(station).post("/api/marks", **asked).status_code == status
    assert station.journal.marks() == []


def test_a_page_is_sent_only_what_it_lacks_and_a_mark_can_be_taken_back(station):
    client = client_of(station)
    first = client.get("/api/changes").json
    cursor = {name: first["header"][name] for name in ("run", "version")}
    for verdict, status in [("false", "false"), (None, "unchecked")]:
        client.post("/api/marks", json=MARK | {"verdict": verdict})
        ((_, place),) = client.get("/api/changes", query_string=cursor).json["places"]
        assert place["status"] == status
    restarted = client.get("/api/changes", query_string=cursor | {"run": "another"}).json
    assert len(first["places"]) == len(restarted["places"]) == 2


def test_mbtiles_rows_count_from_the_south(station, tmp_path):
    tiles = open_tiles(write_tiles(tmp_path / "map.mbtiles", jpeg()), None)
    client = client_of(station, tiles=tiles)
    assert client.get("/tiles/3/1/2").data == jpeg() and tiles.credit == "© Survey"
    for missing in ("3/1/5", "999999999/0/0", f"3/{2**70}/0"):
        assert client.get(f"/tiles/{missing}").status_code == 204


def test_only_the_named_tile_server_is_allowed(station):
    tiles = open_tiles("https://tiles.example/{z}/{y}/{x}.png", "© Survey")
    policy = client_of(station, tiles=tiles).get("/").headers["Content-Security-Policy"]
    assert "img-src 'self' data: https://tiles.example;" in policy


def test_unusable_tiles_are_refused(tmp_path):
    for source, cause in {
        write_tiles(tmp_path / "vector.mbtiles", gzip.compress(b"roads")): "vector tiles",
        str(write_journal(tmp_path, fire(1))): "not an MBTiles file",
        str(tmp_path / "none.mbtiles"): "No such file",
        str(tmp_path): "this is a folder",
        "https://tiles.example/map.png": "{z}",
    }.items():
        with pytest.raises(InputError, match=cause):
            open_tiles(source, None)
