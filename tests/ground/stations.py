"""Ground stations for tests: the real command, and a quicker one inside the test's process."""

import json
import logging
import subprocess
import urllib.request
from contextlib import closing, contextmanager
from queue import Empty, SimpleQueue
from threading import Event, Thread
from urllib.error import HTTPError

from aircraft import INCIDENT
from werkzeug.serving import make_server

from emberhawk.ground.station import Station
from emberhawk.ground.web.server import create_app
from emberhawk.links.receiver import Heard, Keys, Receiver
from running import PATIENCE_S, started

WIFI = "tcp://hawk-1:5555"  # these are only names here
RADIO = "udpin:127.0.0.1:14445"


def heard(message, endpoint=WIFI, **fields):
    return Heard(
        endpoint, message.model_dump_json().encode(), getattr(message, "jpeg", b""), **fields
    )


class Client:
    """Asks a station what its page would."""

    def __init__(self, address):
        self.address = address
        self.root = address.partition("?")[0]

    def ask(self, path, body=None):
        """The status and the body of the answer."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.root + path, data, {"Content-Type": "application/json"}
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=PATIENCE_S) as answer:
                return answer.status, answer.read()
        except HTTPError as error:
            return error.code, error.read()

    def json(self, path):
        return json.loads(self.ask(path)[1])

    def header(self):
        return self.json("api/changes")["header"]

    def alarms(self):
        return " | ".join(
            f"{each['headline']} {each['detail']}" for each in self.header()["alarms"]
        )

    def rows(self, query=""):
        rows = [
            each["properties"] for each in self.json(f"export/fires.geojson{query}")["features"]
        ]
        return [row for row in rows if row["part"] == "position"]

    def statuses(self, query=""):
        return {row["name"]: row["status"] for row in self.rows(query)}

    def mark(self, number, verdict, note="", vehicle="hawk-1", incident=INCIDENT):
        body = {"fire": [vehicle, incident, number], "verdict": verdict, "note": note}
        return self.ask("api/marks", body)[0]


class Command(Client):
    """`emberhawk ground` or `demo --ground`, in its own process."""

    def __init__(self, process):
        super().__init__(next(line for line in process.stdout if "The map" in line).split()[-1])
        self.process = process

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)


@contextmanager
def ground(folder, *arguments, port=0):
    options = "--port", port, "--dir", folder / "ground"
    with started("ground", *arguments, *options, stdout=subprocess.PIPE) as process:
        yield Command(process)


class ScriptedReceiver:
    """Gives the station what the test says, and repeats each aircraft's last status.

    It also gives what the real `links` hear.
    """

    def __init__(self, links):
        self._links = links
        self.queue = SimpleQueue()
        self.statuses = {}

    def receive(self, timeout_s):
        try:
            item = self.queue.get(timeout=timeout_s)
        except Empty:
            return [*self.statuses.values(), *self._links.receive(0)]
        if isinstance(item, Event):  # the station has dealt with all that came before
            item.set()
            return []
        return item

    def problems(self):
        return self._links.problems()


class InProcess(Client):
    """A station that the test can tell things."""

    def __init__(self, address, station, receiver):
        super().__init__(address)
        self.station = station
        self._receiver = receiver

    def hear(self, *messages, endpoint=WIFI):
        batch = [heard(message, endpoint) for message in messages]
        for message, item in zip(messages, batch, strict=True):
            if message.type == "status":
                self._receiver.statuses = self._receiver.statuses | {
                    (message.vehicle, endpoint): item
                }
        done = Event()
        self._receiver.queue.put(batch)
        self._receiver.queue.put(done)
        assert done.wait(PATIENCE_S)
        with self.station._lock:  # else a page that is opened next may take these for news
            self.station._show()


@contextmanager
def quick_ground(
    folder, *journals, endpoints=(WIFI,), aircraft=(), tiles=None, token=None, port=0, **options
):
    """With journals it has no endpoint, and with real `aircraft` it listens to their Wi-Fi."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    real = [each.wifi.endpoint for each in aircraft]
    station = Station(
        [] if journals else real or list(endpoints), journals, folder / "ground", **options
    )
    server = make_server("127.0.0.1", port, create_app(station, tiles, token), threaded=True)
    server.block_on_close = False
    Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    links = Receiver(real, Keys())
    receiver = ScriptedReceiver(links)
    try:
        with closing(links), station.listening(receiver):
            yield InProcess(f"http://127.0.0.1:{server.port}/", station, receiver)
    finally:
        server.shutdown()
        server.server_close()
