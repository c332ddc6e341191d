import csv
import json
import math
import re
import subprocess
from base64 import b64encode
from io import BytesIO, StringIO
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
import shapely
from aircraft import (
    BEARING,
    HAWK_2,
    HERE,
    HOSTILE,
    NOON,
    fire,
    going_fire,
    jpeg,
    picture,
    square,
    write_journal,
    write_tiles,
)
from crew import job_of, mark
from PIL import Image

from emberhawk.geo.legs import LegBuilder
from emberhawk.ground.exports import FORMATS
from emberhawk.ground.exports.contents import Contents
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.store.database import GroundDatabase
from emberhawk.ground.tiles import open_tiles
from emberhawk.sim.world import World
from running import assert_refused, emberhawk, program

PLACES = [(39.76012, -121.62188), (-33.8568, 151.2153), (-15.5, -47.25), (0.00002, 179.99999)]
KML = "{http://www.opengis.net/kml/2.2}"
SPOT = fire(2, 30, 160, peak_celsius=400, spot_of=1, edge_distance_m=60)


def contents_of(job, *pictures, **options):
    def of_place(place):
        return [SizedPicture.of(each) for each in pictures if each.id == place.key.id]

    return Contents.of(job.situation(), of_place, **options)


def export(job, suffix, *pictures, **options):
    return FORMATS[suffix].write(contents_of(job, *pictures, **options))


def saved(folder, job, suffix, **options):
    path = folder / f"fires{suffix}"
    path.write_bytes(export(job, suffix, **options))
    return path


def run(name, *arguments):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def read_with_gdal(path, layer):
    """Each feature's fields and shape. A shapefile's layer has the date before its name."""
    if path.suffix == ".zip":
        (layer,) = [name[:-4] for name in ZipFile(path).namelist() if name.endswith(f"{layer}.shp")]
    text = run("ogr2ogr", "-f", "GeoJSON", "-dim", "XY", "/vsistdout/", path, layer)
    return [
        (each["properties"], each["geometry"] and shapely.geometry.shape(each["geometry"]))
        for each in json.loads(text)["features"]
    ]


def in_metres(shape, world=HERE):
    return shapely.transform(
        shape, lambda points: np.array([world.east_north(*p[::-1]) for p in points])
    )


def text_of(folder, job, suffix, **options):
    """What a person would read in it."""
    path = saved(folder, job, suffix, **options)
    if suffix == ".pdf":
        return run("pdftotext", "-layout", path, "-")
    if suffix in (".gpkg", ".shp.zip"):
        return run("ogrinfo", "-ro", "-al", path)
    return (ZipFile(path).read("doc.kml") if suffix == ".kmz" else path.read_bytes()).decode()


def kml_of(job, *pictures):
    return ElementTree.fromstring(ZipFile(BytesIO(export(job, ".kmz", *pictures))).read("doc.kml"))


def table(data, **options):
    return list(csv.reader(StringIO(data.decode("utf-8-sig"), newline=""), **options))


def examined(job, *looks):
    builder = LegBuilder("5b1e77c0", "boot")
    for east, smallest_fire_m in looks:
        builder.examined(1, square(east, 0), smallest_fire_m)
    job.add_leg(*builder.take())
    return job


@pytest.mark.parametrize(
    ("suffix", "layer"),
    [
        (".geojson", "fires"),
        (".kmz", "Fires"),
        (".gpx", "waypoints"),
        (".gpkg", "Fires"),
        (".shp.zip", "Fires"),
    ],
)
def test_gdal_reads_the_coordinates_in_every_hemisphere(tmp_path, suffix, layer):
    fires = [
        fire(n, position={"lat": lat, "lon": lon, "alt_msl_m": None, "error_m": 6})
        for n, (lat, lon) in enumerate(PLACES, 1)
    ]
    features = read_with_gdal(
        saved(tmp_path, job_of(*fires, fire(9, position=None)), suffix), layer
    )
    assert [(point.y, point.x) for _, point in features if point] == PLACES
    assert "4 hawk-1" in str(features[3][0])


@pytest.mark.parametrize("suffix", [".kmz", ".gpkg", ".shp.zip"])
@pytest.mark.parametrize("world", [HERE, World(-16.8, 179.9998)], ids=["", "across 180"])
def test_gdal_reads_the_heat_products_with_their_hectares_and_acres(tmp_path, suffix, world):
    spot = fire(2, 30, 160, world=world, spot_of=1)
    job = mark(job_of(going_fire(world=world), spot, fire(3, 900, world=world)), 3, "out")
    path = saved(tmp_path, job, suffix)

    def layer(title, name):
        return read_with_gdal(path, title if suffix == ".kmz" else name)

    for title, name, hectares, acres in [
        ("IR Heat Perimeter", "IR_HeatPerimeter", 4, 9.884),
        ("IR Intense Heat", "IR_IntenseHeat", 1, 2.471),
        ("IR Scattered Heat", "IR_ScatteredHeat", 0.3, 0.741),
    ]:
        ((fields, shape),) = layer(title, name)
        written = [float(fields["hectares"]), float(fields["acres"])]
        assert written == pytest.approx([hectares, acres], rel=0.003)
        assert in_metres(shape, world).area == pytest.approx(hectares * 1e4, rel=0.003)
        assert shape.is_valid and shape.area < 1e-4
    isolated = [
        in_metres(p, world).coords[0]
        for _, p in layer("IR Isolated Heat Source", "IR_IsolatedHeat")
    ]
    ((_, unseen),) = layer("Edge Not Seen", "EdgeNotSeen")
    assert np.allclose(sorted(isolated), [(-50, -60), (30, 160)], atol=0.2)
    assert in_metres(unseen, world).bounds == pytest.approx((100, -100, 100, 100), abs=0.2)


def test_gis_files_name_and_style_each_layer(tmp_path):
    job = job_of(going_fire())
    archive = ZipFile(BytesIO(export(job, ".shp.zip", title="Ridge fire/../2")))
    (style,) = [name for name in archive.namelist() if name.endswith("IntenseHeat.qml")]
    assert re.fullmatch(r"\d{8}_\d{4}_Ridgefire2_IR_IntenseHeat.qml", style)
    assert ElementTree.fromstring(archive.read(style)).find(".//prop[@v='b_diagonal']") is not None
    styles = read_with_gdal(saved(tmp_path, job, ".gpkg"), "layer_styles")
    assert archive.read(style).decode() in [fields["styleQML"] for fields, _ in styles]


def test_geojson_and_csv_hold_the_outline_and_the_edge_that_was_not_seen(tmp_path):
    job = job_of(going_fire())
    parts = {
        f["part"]: shape for f, shape in read_with_gdal(saved(tmp_path, job, ".geojson"), "fires")
    }
    row = dict(zip(*table(export(job, ".csv")), strict=True))
    assert (
        list(parts) == ["position", "outline", "unseen_edge"] and parts["outline"].exterior.is_ccw
    )
    for part in ("outline", "unseen_edge"):
        assert shapely.from_wkt(row[f"{part}_wkt"]).equals_exact(parts[part], 1e-6)
    assert [row[name] for name in ("hectares", "edge_all_seen", "growth_m")] == [
        "4.0",
        "False",
        "40.0",
    ]


def test_gpsbabel_reads_the_waypoints_and_the_edges(tmp_path):
    path = saved(tmp_path, mark(job_of(going_fire(), SPOT, fire(3, 900)), 3, "out"), ".gpx")
    read = ("-i", "gpx", "-f", path, "-o", "unicsv", "-F", "-")
    waypoints = list(csv.DictReader(StringIO(run("gpsbabel", "-w", *read))))
    assert [row["Name"] for row in waypoints] == ["2 hawk-1", "1 hawk-1", "OUT 3 hawk-1"]
    at = float(waypoints[0]["Latitude"]), float(waypoints[0]["Longitude"])
    assert HERE.east_north(*at) == pytest.approx((30, 160), abs=0.2)
    assert len(run("gpsbabel", "-t", *read).splitlines()) == 1 + 4 + 2
    lengths = {f["name"]: in_metres(line).length for f, line in read_with_gdal(path, "tracks")}
    assert lengths == pytest.approx({"1 hawk-1 edge": 600, "NOT SEEN 1 hawk-1 edge": 200}, abs=2)


@pytest.mark.parametrize("world", [HERE, World(-33.86, 151.21), World(64.8, -0.001)])
def test_the_pdf_s_symbols_are_where_gdal_says_that_the_fires_are(tmp_path, world):
    spots = [(0, 0), (900, 150), (300, 700)]
    path = saved(
        tmp_path, job_of(*(fire(n, *at, 1, world=world) for n, at in enumerate(spots))), ".pdf"
    )
    flat = f"+proj=aeqd +lat_0={world.lat} +lon_0={world.lon} +datum=WGS84"
    for east, north in spots:
        around = (east - 30, north - 30, east + 30, north + 30)
        options = (
            "-q",
            "-overwrite",
            "-oo",
            "DPI=100",
            "-t_srs",
            flat,
            "-te",
            *around,
            "-tr",
            1,
            1,
        )
        run("gdalwarp", *options, path, tmp_path / "cut.tif")
        red, green, _ = np.moveaxis(np.array(Image.open(tmp_path / "cut.tif").convert("RGB")), 2, 0)
        rows, columns = np.nonzero((red > 180) & (green < 80))
        assert math.dist((rows.mean(), columns.mean()), (29.5, 29.5)) < 3


@pytest.mark.parametrize("count", [10, 300])
def test_the_pdf_is_one_page_with_the_whole_table(tmp_path, count):
    job = job_of(*(fire(n, 9 * (n % 20), 9 * (n // 20)) for n in range(count)))
    text = text_of(tmp_path, mark(job, 1, None, "Dug out and soaked. " * 49 + "The end."), ".pdf")
    assert (text.count("soaked"), text.count("end.")) == (49, 1)
    assert re.search(r"Pages: +1\n", run("pdfinfo", tmp_path / "fires.pdf"))
    assert len(re.findall(r"Fire \d+ hawk-1 +Unchecked +39\.76\d+, -121\.6\d+", text)) == count


@pytest.mark.parametrize("note", ["CREW WORKED DOWNWARD FROM ROAD " * 30, "W" * 1000], ids=len)
def test_the_pdf_keeps_every_letter_of_a_note_in_capitals(tmp_path, note):
    text = text_of(tmp_path, mark(job_of(fire(1)), 1, None, note), ".pdf")
    assert "".join(note.split()) in "".join(text.split())


@pytest.mark.parametrize(
    "note",
    ["Пожар возле дороги, ґанок", "Łąka cháy rừng Φωτιά", "山火事を確認しました 火灾 산불" * 40],
    ids=len,
)
def test_the_pdf_keeps_names_and_notes_in_other_scripts(tmp_path, note):
    job = mark(job_of(fire(1, vehicle="сокол-鷹")), 1, None, note, vehicle="сокол-鷹")
    text = text_of(tmp_path, job, ".pdf", title="Хребет")
    assert "".join(note.split()) in "".join(text.split())
    assert "Fire map Хребет" in text and "Fire 1 сокол-鷹" in text and "□" not in text


def test_the_pdf_says_so_when_it_lacks_a_letter(tmp_path):
    text = text_of(tmp_path, mark(job_of(fire(1)), 1, None, "cafe\u0301 حريق"), ".pdf")
    assert "café □□□□" in text and "□ is a letter that this PDF cannot show" in text


def test_the_pdf_has_the_base_map_under_its_fires(tmp_path):
    tiles = open_tiles(write_tiles(tmp_path / "map.mbtiles", {(3, 1, 4): jpeg(200)}), None)
    path = saved(tmp_path, job_of(fire(1), fire(2, 500)), ".pdf", tiles=tiles)
    colour = run("gdallocationinfo", "-valonly", "-wgs84", path, *HERE.lat_lon(250, 50)[::-1])
    assert list(map(int, colour.split()))[:3] == pytest.approx([200, 60, 30], abs=6)


@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix != ".zip"])
def test_every_export_has_the_marks_the_ties_and_the_fires_without_a_position(tmp_path, suffix):
    vague = fire(3, position=None, bearing=BEARING, perhaps_same_as=1)
    gone = fire(8, 900, state="retracted")
    job = job_of(going_fire(), SPOT, vague, fire(4, position=None), fire(5, 500), gone)
    text = text_of(tmp_path, mark(job, 5, "out", "Crew 2 doused it"), suffix)
    assert set(re.findall(r"(\d) hawk-1", text)) == set("12345")
    assert "Crew 2 doused it" in text and re.search(r"\bout\b", text)
    assert re.search(r"60 m outside the edge|Fire 1 hawk-1\W+(edge_\w+\W+(Real\W+)?)?60", text)
    assert re.search(r"(?i)perhaps\D+1 hawk-1|,Fire 1 hawk-1,,\s", text)


@pytest.mark.parametrize("suffix", [".html", ".pdf", ".kmz"])
def test_finding_no_fire_is_said_with_the_size_that_would_have_been_found(tmp_path, suffix):
    def said(job):
        return " ".join(text_of(tmp_path, job, suffix).split())

    text = said(examined(job_of(), (0, 0.8), (60, 14)))
    assert "from 1 m across at best to 20 m at worst" in text
    assert "It is not known how small" in said(examined(job_of(), (0, None)))
    assert "No ground is recorded as examined" in said(job_of())


def test_examined_ground_counts_once_under_its_smallest_fire(tmp_path):
    path = saved(tmp_path, examined(job_of(), (0, 2), (40, 10), (20, None)), ".gpkg")
    found = {f["smallest_fire_m"]: f["hectares"] for f, _ in read_with_gdal(path, "Examined")}
    assert found == {2: 0.64, 10: 0.32}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_flight_that_found_nothing_still_exports(suffix):
    data = export(examined(job_of(), (0, 1)), suffix)
    assert data and b"hawk-1" not in data


def test_a_row_holds_what_is_known():
    seen = fire(1, peak_celsius=187.4, peak_is_lower_bound=True, last_seen="2026-08-02T12:05:00Z")
    job = mark(
        job_of(seen, fire(2, position=None, bearing=BEARING, seen=None)), 1, "out", time=NOON + 5
    )
    header, bearing, placed = table(export(job, ".csv"))
    features = json.loads(export(job, ".geojson"))["features"]
    assert list(features[0]["properties"])[:-1] == header[:-2] and features[0]["geometry"] is None
    assert dict(zip(header, bearing, strict=True))["bearing_azimuth_deg"] == "90.0"
    assert ",".join(placed).rstrip(",") == (
        "Fire 1 hawk-1,out,,39.76,-121.62,541.0,6.0,N 39° 45.600' W 121° 37.200',"
        "10S FK 18209 02030,,,,,187.4,True,0.9,fire,thermal,2026-08-02T12:00:00Z,"
        "2026-08-02T12:05:00Z,aircraft,out,,2026-08-02T12:00:05Z,hawk-1,1,hawk-1 no. 1,"
        "hawk-1/5b1e77c0/1,,2026-08-02T12:00:05Z Put out, on Fire 1 hawk-1 at 187 °C,187.4"
    )


@pytest.mark.parametrize("note", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a;=1", "a\r\n=1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula(note, delimiter):
    job = mark(job_of(fire(1, vehicle=note, labels=[note])), 1, "false", note, note)
    index = ZipFile(BytesIO(export(job, ".zip", picture(1)))).read("index.csv")
    for data in export(job, ".csv"), index:
        cells = [cell.strip() for row in table(data, delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] in ([], ["-121.62"])


def test_names_and_notes_stay_text(tmp_path):
    job = mark(job_of(going_fire(vehicle=HOSTILE)), 1, "confirmed", HOSTILE + "é" * 900, HOSTILE)
    shown = HOSTILE.replace("\x07", "\ufffd")
    assert HOSTILE in json.loads(export(job, ".geojson"))["features"][0]["properties"]["note"]
    assert shown in ElementTree.fromstring(export(job, ".gpx")).findtext(".//{*}wpt/{*}desc")
    assert b"<img src=x" not in export(job, ".html", title=HOSTILE)
    for suffix in (".pdf", ".gpkg", ".shp.zip"):
        assert "=1+1<img src=x" in text_of(tmp_path, job, suffix, title=HOSTILE)
    placemark = kml_of(job).find(f".//{KML}Placemark")
    balloon = ElementTree.fromstring(f"<p>{placemark.findtext(f'{KML}description')}</p>")
    assert shown in "".join(balloon.itertext()) and balloon.find("img") is None
    assert "<" not in placemark.findtext(f"{KML}name")


def test_the_report_s_map_tells_two_aircraft_s_numbers_apart():
    report = export(job_of(fire(1), fire(2, 0, 400), fire(1, 400, 0, **HAWK_2)), ".html").decode()
    assert {"1 hawk-1", "1 hawk-2", "2"} < set(re.findall(r">([^<]*)</text>", report))


def test_the_kmz_holds_its_pictures_and_circles_of_the_right_size():
    job = job_of(fire(1, error_m=25), fire(2, position=None, bearing=BEARING))
    archive, kml = ZipFile(BytesIO(export(job, ".kmz", picture(1)))), kml_of(job, picture(1))
    (name,) = re.findall(r'src="(.*?)"', kml.findtext(f".//{KML}Placemark/{KML}description"))
    assert archive.namelist()[0] == "doc.kml" and archive.read(name) == jpeg()
    wedge, circle = (
        [HERE.east_north(*map(float, pair.split(",")[::-1])) for pair in ring.text.split()]
        for ring in kml.iterfind(f".//{KML}LinearRing/{KML}coordinates")
    )
    assert [abs(complex(*point)) for point in circle] == pytest.approx([25] * 25, abs=0.05)
    assert all(east > 4900 and 340 < abs(north) < 360 for east, north in wedge[1:-1])


def test_judged_pictures_are_exported_whole_with_their_boxes_and_their_degrees():
    job = job_of(*(fire(n, 500 * n) for n in range(1, 6)))
    for number, verdict in [(2, "false"), (3, "out"), (4, "confirmed"), (4, "out"), (5, "known")]:
        mark(job, number, verdict)
    pictures = [picture(number, shade=50 * number) for number in range(1, 6)]
    pictures += [
        picture(2, camera="thermal", tiff=b64encode(b"II*").decode()),
        picture(2, 7, camera="../up"),
        picture(2, 9, vehicle="mavlink-1"),
    ]
    archive = ZipFile(BytesIO(export(job, ".zip", *pictures)))
    names = [name for name, *_ in table(archive.read("index.csv"))[1:]]
    assert {re.sub(r"/\w+\.", "/*.", name): archive.read(name) for name in names} == {
        "rgb/false/*.jpg": jpeg(100),
        "thermal/false/*.tiff": b"II*",
        "other/false/*.jpg": jpeg(7),
        "rgb/confirmed/*.jpg": jpeg(200),
    }
    boxes = {archive.read(f"{name.partition('.')[0]}.txt") for name in names}
    assert boxes == {b"0 0.375000 0.395833 0.500000 0.458333\n"}
    summary = FORMATS[".zip"].summarise(contents_of(job, *pictures))
    assert summary == "pictures marked false: 3, confirmed: 1"


def test_report_adds_the_ground_s_marks_and_leaves_the_journal_alone(tmp_path):
    journal = write_journal(tmp_path / "a #1? 100%", fire(1))
    (place,) = mark(job_of(fire(1)), 1, "false", "a roof").situation().places
    GroundDatabase(tmp_path / "truck").write(0, place.marks)
    before, output = journal.read_bytes(), tmp_path / "FIRES.SHP.ZIP"
    result = emberhawk("report", journal.parent, "--dir", tmp_path / "truck", "--output", output)
    assert (result.returncode, result.stderr) == (0, "")
    ((fields, _),) = read_with_gdal(output.rename(tmp_path / "fires.shp.zip"), "Fires")
    assert (fields["status"], fields["note"]) == ("false", "a roof")
    assert journal.read_bytes() == before and list(journal.parent.iterdir()) == [journal]


def test_report_refuses_bad_input_and_keeps_the_old_file(tmp_path):
    output, text = tmp_path / "fires.csv", tmp_path / "notes.txt"
    output.write_text("old")
    text.write_text("not a journal, but long enough to be taken for one" * 9)
    assert_refused(emberhawk("report", tmp_path, "--output", output), tmp_path, "journals")
    assert_refused(emberhawk("report", text, "--output", output), text)
    assert_refused(emberhawk("report", tmp_path, "--output", "fires.docx"), ".geojson")
    homeless = "--output", output, "--dir", "~nobody-at-all"
    assert_refused(emberhawk("report", tmp_path, *homeless), "--dir")
    assert output.read_text() == "old"


def test_a_job_of_only_heat_is_not_said_to_hold_fires():
    warm = fire(1, labels=["hotspot"])
    assert contents_of(job_of(warm)).counts.startswith("1 hotspot: 1 open")
    assert contents_of(job_of(warm, fire(2, 500, 0))).counts.startswith("2 fires: 2 open")
