"""Fires first, over a made-up line on an injected clock."""

from collections import deque
from itertools import count, pairwise

import pytest
from shapely.geometry import mapping

from conversing import STAMP, hotspots, picture, ragged, status
from emberhawk import Detection, Preview
from emberhawk.links.outbox import Outbox
from emberhawk.links.pace import LEAST_BYTES
from emberhawk.links.zeromq.streams import frames_of
from emberhawk.messages import Coverage
from scripted import fire

SLOW = 2400  # 19.2 kbit/s
STEP_S = 0.05
FRAME = picture(1).jpeg


class Line:
    """It buffers without limit. A `burst` of bytes passes at once after a rest, as in a shaper."""

    def __init__(self, bytes_per_s, delay_s=0.03, burst=0):
        self.bytes_per_s, self.delay_s, self.burst = bytes_per_s, delay_s, burst
        self.outbox = Outbox(frames_of, 0)
        self.t = self._free_t = 0.0
        self.arrived = []
        self._acknowledgements = deque()
        self._numbers = count()

    def tell(self, *messages):
        for message in messages:
            self.outbox.add(message, self.t, alarming=getattr(message, "revision", 0) == 1)
        return self

    def fly(self, seconds, busy=True):
        """With a status and a preview each second, and ten detections."""
        for step in range(round(seconds / STEP_S)):
            self.t += STEP_S
            if step % 20 == 0:
                self.tell(status(self.t))
            if busy and step % 20 == 0:
                self.tell(Preview(**STAMP(self.t), camera="rgb", objects=[], jpeg=FRAME))
            if busy and step % 2 == 0:
                size = {"frame": step, "width": 1920, "height": 1080}
                self.tell(Detection(**STAMP(self.t), camera="rgb", objects=[], **size))
            self._carry()
        return self

    def of(self, kind):
        return [(t, message) for t, message in self.arrived if message.type == kind]

    def delay_of_a_new_fire(self, number):
        found_t = self.t
        self.tell(fire(number)).fly(3.35)
        return next((t for t, each in self.of("fire") if each.id == number), 1e9) - found_t

    def _carry(self):
        while self._acknowledgements and self._acknowledgements[0][0] <= self.t:
            self.outbox.pace.acknowledged(self._acknowledgements.popleft()[1], self.t)
        while parcel := self.outbox.next(self.t):
            number = next(self._numbers)
            self.outbox.pace.sent(number, parcel.size, self.t)
            start_t = max(self._free_t, self.t - self.burst / self.bytes_per_s)
            self._free_t = start_t + parcel.size / self.bytes_per_s
            arrival_t = max(self._free_t, self.t) + self.delay_s
            self.arrived.append((arrival_t, parcel.message))
            self._acknowledgements.append((arrival_t + self.delay_s, number))


@pytest.mark.parametrize(("delay_s", "burst"), [(0.03, 0), (0.35, 0), (0.03, 1600)])
def test_at_19_kbit_a_new_fire_arrives_within_3_s_whatever_else_there_is_to_send(delay_s, burst):
    line = Line(SLOW, delay_s, burst)
    line.outbox.add_missed(hotspots()[:60])
    large = {"outline": mapping(ragged()), "area_m2": 75_000}
    for number in range(301, 316):
        line.tell(fire(300, revision=number, **large), picture(number - 1)).fly(0.2)
        assert line.delay_of_a_new_fire(number) < 3
    line.fly(30)
    assert {each.id for _, each in line.of("fire")} == {
        *(each.id for each in hotspots()[:60]),
        *range(300, 316),
    }
    assert {each.id for _, each in line.of("picture")} == set(range(300, 315))
    heard_t = [t for t, _ in line.of("status")]
    assert max(later - earlier for earlier, later in pairwise(heard_t)) < 4


def test_a_status_that_overtakes_fires_says_so():
    line = Line(SLOW)
    line.outbox.add_missed(hotspots())
    statuses = [message for _, message in line.fly(90).of("status")]
    assert not statuses[0].ok and statuses[0].problems[0].code == "incomplete"
    assert statuses[-1].ok
    peaks = [message.peak_celsius for _, message in line.of("fire")]
    assert peaks == sorted(peaks, reverse=True)


def test_what_went_as_a_lighter_copy_goes_whole_once_the_link_is_fast():
    large, whole = fire(1, outline=mapping(ragged()), area_m2=75_000), picture(1, tiff="A" * 50_000)
    line = Line(SLOW).tell(large, whole).fly(10)
    (_, lighter), (_, small) = line.of("fire")[-1], line.of("picture")[-1]
    assert len(lighter.outline.coordinates[0]) <= 50 and lighter.area_m2 == 75_000
    assert len(small.jpeg) < 3000 and small.tiff is None
    line.bytes_per_s = 1e6
    line.fly(30, busy=False)
    assert (line.of("fire")[-1][1], line.of("picture")[-1][1]) == (large, whole)


def test_coverage_that_would_hold_a_slow_link_up_waits_until_it_is_fast():
    path = [(t, -121.62, 39.76) for t in range(1000)]
    leg = Coverage(**STAMP(0), incident="5b1e77c0", start_t=0, path=path, examined=[])
    line = Line(SLOW).tell(leg).fly(1)
    assert line.delay_of_a_new_fire(1) < 3 and not line.fly(30).of("coverage")
    line.bytes_per_s = 1e6
    assert [message for _, message in line.fly(30, busy=False).of("coverage")] == [leg]


@pytest.mark.parametrize("delay_s", [0.04, 0.3], ids=["LTE", "satellite"])
def test_a_long_but_wide_link_carries_every_detection_and_a_whole_picture_soon(delay_s):
    line = Line(250_000, delay_s).fly(10).tell(fire(1), whole := picture(1)).fly(5)
    assert line.of("picture")[-1][1] == whole
    assert len(line.of("detection")) > 130


def test_a_fast_link_loses_nothing_and_one_that_slows_soon_sheds():
    line = Line(1e6).fly(10)
    assert len(line.of("detection")) == 100
    assert len(line.of("preview")) >= 9 and line.of("preview")[-1][1].jpeg == FRAME
    line.bytes_per_s = SLOW
    line.fly(len(FRAME) / SLOW + 5)  # the preview that was already on its way
    assert line.delay_of_a_new_fire(1) < 3


def test_ten_minutes_without_an_acknowledgement_cost_no_fire_and_queue_nothing_stale():
    outbox, sent = Outbox(frames_of, 0), []

    def send(t):
        while parcel := outbox.next(t):
            outbox.pace.sent(len(sent), parcel.size, t)
            sent.append(parcel.message)

    for t in range(600):
        outbox.add(status(t), t)
        outbox.add(Preview(**STAMP(t), camera="rgb", objects=[], jpeg=b""), t)
        outbox.add(fire(t // 10, revision=t % 10 + 1), t, alarming=t % 10 == 0)
        send(t)
    before = len(sent)
    assert outbox.pace.in_flight < 2 * LEAST_BYTES
    for number, _ in enumerate(sent):  # it grows as the link recovers
        outbox.pace.acknowledged(number, 605 + number / 100)
        send(605 + number / 100)
    assert {(m.id, m.revision) for m in sent[before:] if m.type == "fire"} == {
        (n, 10) for n in range(60)
    }
    assert [(m.type, m.t) for m in sent[before:] if m.type != "fire"] == [("status", 599)]
