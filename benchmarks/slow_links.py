"""Fires over lines that are slow, late and cut, and pictures over a radio that loses packets.

Usage: PYTHONPATH=tests python benchmarks/slow_links.py

It needs Mosquitto and openssl on the PATH, and a quarter of an hour. The aircraft is made up, and
uses the service's own links. It exits with 1 if a fire is lost or late.
"""

import random
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from repeating import repeating

import conversing  # type: ignore[import-not-found]
from brokers import Broker  # type: ignore[import-not-found]
from emberhawk.links.link import Link
from emberhawk.links.mqtt_link import MqttLink
from emberhawk.links.zeromq import ZeromqLink, free_endpoint
from emberhawk.messages import Detection, Preview
from emberhawk.settings.links import ZmqSettings
from peers import Proxy  # type: ignore[import-not-found]
from scripted import fire  # type: ignore[import-not-found]
from viewing import Viewer  # type: ignore[import-not-found]

LINE_BYTES_PER_S = 2400  # 19.2 kbit/s
LINE_DELAY_S = 0.15
NEW_FIRES = 20
FIRE_LIMIT_S = 3.0
OUTAGE_S = 600
FIRE_EVERY_S = 10
GIVE_UP_S = 120
RADIO_LOSS = 0.2
RADIO_TRIALS = 200
PICTURE_LIMIT_S = 20


def busy(link: Link) -> AbstractContextManager[None]:
    """Ten detections, a preview and a status each second: several times what the line can carry."""
    frame = conversing.picture(1).jpeg
    looks = count(1)

    def look() -> None:
        now = time.monotonic()
        stamp = conversing.STAMP(now)
        link.publish(Detection(**stamp, camera="rgb", frame=0, width=9, height=9, objects=[]))
        if next(looks) % 10 == 0:
            link.publish(Preview(**stamp, camera="rgb", objects=[], jpeg=frame))
            link.publish(conversing.status(now))

    return repeating(look, every_s=0.1)


def seconds_until(viewer: Any, condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        viewer.listen()
        if time.monotonic() - start > GIVE_UP_S:
            sys.exit("a fire was lost")
    return time.monotonic() - start


def find_fire(link: Link, number: int) -> None:
    link.publish(fire(number))
    link.publish(conversing.picture(number))


def new_fire_delays(link: Link, viewer: Any) -> list[float]:
    def delay_s(number: int) -> float:
        time.sleep(random.uniform(0.5, 2.5))
        find_fire(link, number)
        return seconds_until(viewer, lambda: number in viewer.numbers())

    seconds_until(viewer, lambda: viewer.of("status"))
    return [delay_s(number) for number in range(1, NEW_FIRES + 1)]


def over_zeromq() -> list[float]:
    endpoint = free_endpoint()
    with (
        closing(ZeromqLink(ZmqSettings(bind=endpoint))) as link,
        Proxy(int(endpoint.rpartition(":")[2]), LINE_BYTES_PER_S, LINE_DELAY_S) as line,
        Viewer(f"tcp://127.0.0.1:{line.port}") as viewer,
        busy(link),
    ):
        return new_fire_delays(link, viewer)


def over_mqtt(broker: Any) -> list[float]:
    """And then the outage, during which the broker is killed and loses all that it holds."""
    with (
        Proxy(broker.port, LINE_BYTES_PER_S, LINE_DELAY_S) as line,
        closing(MqttLink(broker.settings(port=line.port))) as link,
        busy(link),
    ):
        with broker.viewer() as viewer:
            delays = new_fire_delays(link, viewer)
        line.is_cut = True
        last = NEW_FIRES + OUTAGE_S // FIRE_EVERY_S
        for number in range(NEW_FIRES + 1, last + 1):
            find_fire(link, number)
            time.sleep(FIRE_EVERY_S)
        broker.kill()
        (broker.folder / "mosquitto.db").unlink(missing_ok=True)
        broker.start()
        with broker.viewer() as viewer:
            line.mend()
            seconds = seconds_until(viewer, lambda: len(set(viewer.numbers())) == last)
            print(f"After the outage: all {last} fires in {seconds:.0f} s,", end=" ")
            print(f"in {len(viewer.numbers())} messages\n")
    return delays


def over_the_radio(key: bytes | None) -> None:
    """On an injected clock, with the fire revised each second while it is in view."""
    arrivals = []
    most_bytes = 0
    for trial in range(RADIO_TRIALS):
        link = conversing.Link(key).wait(5 + trial % 50 / 10)
        found_t = link.t
        link.tell(fire(1), conversing.picture(1))
        for revision in range(2, PICTURE_LIMIT_S + 2):
            link.wait(1).tell(fire(1, revision=revision))
        heard = link.received(key=key, lost=lambda: random.random() < RADIO_LOSS)
        arrivals += [message.t - found_t for message in heard if message.type == "picture"]
        most_bytes = max(most_bytes, link.most_bytes(PICTURE_LIMIT_S))
    print(
        f"Radio, {'signed' if key else 'unsigned'}: {len(arrivals)} of {RADIO_TRIALS} pictures "
        f"within {PICTURE_LIMIT_S} s, median {statistics.median(arrivals):.1f} s; "
        f"at most {most_bytes:.0f} bytes in that time"
    )


def main() -> None:
    random.seed(0)
    for key in (None, bytes(32)):
        over_the_radio(key)
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        delays = {"ZeroMQ": over_zeromq(), "MQTT": over_mqtt(broker)}
    print("| A new fire over | Runs | Median, s | Slowest, s |\n|---|---|---|---|")
    for name, runs in delays.items():
        print(f"| {name} | {len(runs)} | {statistics.median(runs):.2f} | {max(runs):.2f} |")
    sys.exit(any(max(runs) > FIRE_LIMIT_S for runs in delays.values()))


if __name__ == "__main__":
    main()
