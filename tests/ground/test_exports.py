import csv
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from io import BytesIO, StringIO
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from aircraft import HERE, HOSTILE, INCIDENT, NOON, board_of, fire, jpeg, picture, write_journal

from emberhawk.errors import InputError
from emberhawk.ground.archives import open_board
from emberhawk.ground.exports import FORMATS
from emberhawk.ground.journal import GroundJournal
from emberhawk.ground.records import Key, Mark, Shot
from running import assert_refused, emberhawk, program

PLACES = [(39.76012, -121.62188), (-33.8568, 151.2153), (-15.5, -47.25), (0.00002, 179.99999)]
BEARING = {"lat": 39.76, "lon": -121.62, "azimuth_deg": 90, "error_deg": 4}
KML = "{http://www.opengis.net/kml/2.2}"


def export(board, suffix):
    return FORMATS[suffix].render(board.situation())


def kml_of(board):
    return ElementTree.fromstring(ZipFile(BytesIO(export(board, ".kmz"))).read("doc.kml"))


def table(data, **options):
    return list(csv.reader(StringIO(data.decode("utf-8-sig"), newline=""), **options))


def marked(board, number, verdict, note="", vehicle="hawk-1"):
    board.add(Mark(Key(vehicle, INCIDENT, number), 1, verdict, note, NOON + 5))
    return board


@pytest.mark.parametrize(
    ("suffix", "layer"), [(".geojson", "fires"), (".kmz", "Fires"), (".gpx", "waypoints")]
)
def test_gdal_reads_the_coordinates_in_every_hemisphere(tmp_path, suffix, layer):
    fires = [
        fire(n, position={"lat": lat, "lon": lon, "alt_msl_m": None, "error_m": 6})
        for n, (lat, lon) in enumerate(PLACES, 1)
    ]
    write_journal(tmp_path, *fires, fire(9, position=None), picture(1), flown_s=5)
    output = tmp_path / f"fires{suffix}"
    assert emberhawk("report", tmp_path, "--output", output, "--dir", tmp_path).returncode == 0
    command = [program("ogrinfo"), "-ro", output, layer]
    read = subprocess.run(command, capture_output=True, text=True)
    points = re.findall(r"POINT (?:Z )?\((\S+) ([^ )]+)", read.stdout)
    assert [(float(lat), float(lon)) for lon, lat in points] == PLACES
    assert (read.returncode, read.stderr) == (0, "") and "4 hawk-1" in read.stdout


@pytest.mark.parametrize("suffix", [".geojson", ".kmz", ".gpx", ".csv", ".html"])
def test_fires_without_a_position_and_marks_are_in_every_export(suffix):
    fires = fire(1), fire(2, position=None), fire(3, position=None, bearing=BEARING)
    gone = fire(4, 900, state="retracted"), fire(5, state="merged", merged_into=1)
    board = marked(board_of(*fires, *gone), 1, "out", "Crew 2 doused it")
    data = ElementTree.tostring(kml_of(board)) if suffix == ".kmz" else export(board, suffix)
    assert set(re.findall(rb"(\d) hawk-1", data)) == {b"1", b"2", b"3"}
    assert b"Crew 2 doused it" in data and re.search(rb"\bout\b", data)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_flight_that_found_nothing_still_exports(tmp_path, suffix):
    write_journal(tmp_path, flown_s=3)
    data = export(open_board([tmp_path]), suffix)
    assert data and b"hawk-1" not in data


def test_a_row_holds_what_is_known():
    seen = fire(1, peak_celsius=187.4, peak_is_lower_bound=True, last_seen="2026-08-02T12:05:00Z")
    board = marked(board_of(seen, fire(2, position=None, bearing=BEARING, seen=None)), 1, "out")
    header, bearing, placed = table(export(board, ".csv"))
    features = json.loads(export(board, ".geojson"))["features"]
    assert list(features[0]["properties"]) == header and features[0]["geometry"] is None
    assert dict(zip(header, bearing, strict=True))["bearing_azimuth_deg"] == "90.0"
    assert ",".join(placed) == (
        "Fire 1 hawk-1,out,,39.76,-121.62,541.0,6.0,N 39° 45.600' W 121° 37.200',"
        "10S FK 18209 02030,,,,,187.4,True,0.9,fire,thermal,2026-08-02T12:00:00Z,"
        "2026-08-02T12:05:00Z,aircraft,out,,2026-08-02T12:00:05Z,hawk-1,1,hawk-1 no. 1,"
        "hawk-1/5b1e77c0/1"
    )


@pytest.mark.parametrize("note", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a;=1", "a\r\n=1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula(note, delimiter):
    board = marked(board_of(fire(1, vehicle=note, labels=[note])), 1, "false", note, note)
    board.add(Shot.of(picture(1, vehicle=note)))
    for data in export(board, ".csv"), ZipFile(BytesIO(export(board, ".zip"))).read("index.csv"):
        cells = [cell.strip() for row in table(data, delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] in ([], ["-121.62"])


def test_names_and_notes_stay_text():
    board = marked(board_of(fire(1, vehicle=HOSTILE)), 1, "confirmed", HOSTILE, HOSTILE)
    shown = HOSTILE.replace("\x07", "\ufffd")
    assert json.loads(export(board, ".geojson"))["features"][0]["properties"]["note"] == HOSTILE
    assert shown in ElementTree.fromstring(export(board, ".gpx")).findtext(".//{*}wpt/{*}desc")
    assert b"<img src=x" not in export(board, ".html")
    placemark = kml_of(board).find(f".//{KML}Placemark")
    balloon = ElementTree.fromstring(f"<p>{placemark.findtext(f'{KML}description')}</p>")
    assert shown in "".join(balloon.itertext()) and balloon.find("img") is None
    assert "<" not in placemark.findtext(f"{KML}name")


def test_the_report_s_map_tells_two_aircraft_s_numbers_apart():
    other = {"vehicle": "hawk-2", "incident": "0badcafe"}
    board = board_of(fire(1), fire(2, 0, 400), fire(1, 400, 0, **other))
    report = FORMATS[".html"].render(board.situation()).decode()
    assert {"1 hawk-1", "1 hawk-2", "2"} < set(re.findall(r">([^<]*)</text>", report))


def test_the_kmz_holds_its_pictures_and_circles_of_the_right_size():
    board = board_of(fire(1, error_m=25), fire(2, position=None, bearing=BEARING))
    board.add(Shot.of(picture(1)))
    archive, kml = ZipFile(BytesIO(export(board, ".kmz"))), kml_of(board)
    (name,) = re.findall(r'src="(.*?)"', kml.findtext(f".//{KML}description"))
    assert archive.namelist()[0] == "doc.kml" and archive.read(name) == jpeg()
    wedge, circle = (
        [HERE.east_north(*map(float, pair.split(",")[::-1])) for pair in ring.text.split()]
        for ring in kml.iterfind(f".//{KML}LinearRing/{KML}coordinates")
    )
    assert [abs(complex(*point)) for point in circle] == pytest.approx([25] * 25, abs=0.05)
    assert all(east > 4900 and 340 < abs(north) < 360 for east, north in wedge[1:-1])


def test_only_false_pictures_become_negatives():
    board = board_of(*(fire(n, 500 * n) for n in (1, 2, 3)))
    for number in (1, 2, 3):
        board.add(Shot.of(picture(number, shade=50 * number)))
    board.add(Shot.of(picture(2, shade=7, camera="../up")))
    archive = ZipFile(BytesIO(export(marked(marked(board, 2, "false"), 3, "out"), ".zip")))
    rows = table(archive.read("index.csv"))[1:]
    assert {name.split("/")[0]: archive.read(name) for name, *_ in rows} == {
        "rgb": jpeg(100),
        "other": jpeg(7),
    }
    assert len(archive.namelist()) == 3
    assert FORMATS[".zip"].summarise(board.situation()) == "pictures marked false: 2"


@pytest.mark.parametrize("end", [1, -1])
def test_a_copy_that_was_cut_short_is_refused(tmp_path, end):
    journal = write_journal(tmp_path, fire(1), picture(1))
    journal.write_bytes(journal.read_bytes()[:end])
    with pytest.raises(InputError, match=f"{journal.name}: .*cut short"):
        open_board([tmp_path])


def test_a_failed_copy_is_not_a_flight_with_no_fire(tmp_path, caplog):
    (tmp_path / "0002-0badcafe.sqlite").touch()
    with pytest.raises(InputError, match="empty"):
        open_board([tmp_path])
    write_journal(tmp_path, fire(1))
    assert len(open_board([tmp_path]).situation().places) == 1
    assert "0002-0badcafe.sqlite: the journal is empty" in caplog.text


def test_report_adds_the_ground_s_marks_and_leaves_the_journal_alone(tmp_path):
    journal = write_journal(tmp_path / "a #1? 100%", fire(1))
    GroundJournal(tmp_path / "truck").write([Mark(Key.of(fire(1)), 1, "false", "a roof", NOON)])
    before, output = journal.read_bytes(), tmp_path / "FIRES.CSV"
    result = emberhawk("report", journal.parent, "--dir", tmp_path / "truck", "--output", output)
    assert result.returncode == 0 and "false,a roof" in output.read_text("utf-8")
    assert journal.read_bytes() == before and list(journal.parent.iterdir()) == [journal]


def test_a_journal_whose_power_was_cut_in_mid_write_opens_untouched(tmp_path):
    journal = write_journal(tmp_path, fire(1))
    script = """import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("DELETE FROM fires")
db.execute("INSERT INTO pictures VALUES (1, 'rgb', '', zeroblob(500000))")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, journal], check=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert [place.name for place in open_board([tmp_path]).situation().places] == ["Fire 1 hawk-1"]
    assert len(before) == 2 and before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 99", "format 99 is newer"),
        ("DROP TABLE incident", "not an Emberhawk journal"),
        ("UPDATE fires SET message = '{'", "damaged"),
        ("UPDATE fires SET message = replace(message, '39.76', '99')", "not on Earth"),
        ("UPDATE pictures SET jpeg = x'00'", "not a JPEG"),
        ("UPDATE coverage SET outline = '7'", "damaged"),
        ("UPDATE path SET lat = NULL", "damaged"),
    ],
)
def test_an_unusable_journal_is_named(tmp_path, damage, cause):
    journal = write_journal(tmp_path, fire(1), picture(1), flown_s=2)
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute(damage)
    with pytest.raises(InputError, match=f"{journal.name}: .*{cause}"):
        open_board([tmp_path])


def test_report_refuses_bad_input_and_keeps_the_old_file(tmp_path):
    output, text = tmp_path / "fires.csv", tmp_path / "notes.txt"
    output.write_text("old")
    text.write_text("not a journal, but long enough to be taken for one" * 9)
    assert_refused(emberhawk("report", tmp_path, "--output", output), tmp_path, "journals")
    assert_refused(emberhawk("report", text, "--output", output), text)
    assert_refused(emberhawk("report", tmp_path, "--output", "fires.pdf"), ".geojson")
    homeless = "--output", output, "--dir", "~nobody-at-all"
    assert_refused(emberhawk("report", tmp_path, *homeless), "--dir")
    assert output.read_text() == "old"
