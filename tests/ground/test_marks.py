"""A verdict covers what was seen when it was given, and nothing else."""

import pytest
from aircraft import BEARING, HAWK_2, INCIDENT, NOON, fire, going_fire, utc
from crew import hear, job_of, mark, only, statuses

from emberhawk.ground.job.marking import MarkRefused, MarkRequest, forgetting, mark_for
from emberhawk.ground.job.reports import FireKey

WARM = {"peak_celsius": 132, "labels": ["hotspot"]}
CLIPPED = {"peak_celsius": 140, "peak_is_lower_bound": True, "labels": ["hotspot"]}
COOLED = {"peak_celsius": 60, "highest": {"celsius": 350}}
NO_HEAT = {"peak_celsius": None}
BOTH_CAMERAS = {"peak_celsius": 132, "sensors": ["rgb", "thermal"]}
ONLY_BEARING = {"position": None, "bearing": BEARING}
LATER = {"revision": 2, "seen": NOON + 600}
NEXT_WEEK = {"incident": "00000002", "seen": NOON + 7 * 86_400}


@pytest.mark.parametrize(
    ("verdict", "later", "status"),
    [
        ("false", fire(1, 2, **WARM | LATER | {"peak_celsius": 160}), "false"),
        ("false", fire(1, **WARM | LATER | {"peak_celsius": 638}), "again"),
        ("false", fire(1, **CLIPPED | LATER), "again"),
        ("false", fire(1, 22, **WARM | LATER), "again"),
        ("false", fire(1, **WARM | LATER | {"labels": ["hotspot", "smoke"]}), "again"),
        ("false", going_fire(**WARM | LATER), "again"),
        ("false", fire(5, **WARM | HAWK_2), "again"),
        ("out", fire(1, **WARM | LATER), "again"),
        ("out", fire(1, **WARM | {"revision": 2, "seen": None}), "again"),
        ("out", fire(1, **WARM | {"revision": 2, "error_m": 4}), "out"),
        ("out", fire(1, **WARM | {"revision": 2, "state": "unseen"}), "out"),
        ("out", fire(1, **WARM | LATER | {"state": "unseen"}), "again"),
        ("out", fire(5, **WARM | HAWK_2), "again"),
        ("confirmed", fire(1, revision=2, state="retracted"), "confirmed"),
    ],
)
def test_a_closed_fire_opens_on_evidence_that_nobody_judged(verdict, later, status):
    place = only(hear(mark(job_of(fire(1, **WARM)), 1, verdict), later))
    assert (place.status, bool(place.judgement.doubt)) == (status, status == "again")


@pytest.mark.parametrize("clock_error_s", [-9000, 3600])
def test_the_ground_s_clock_neither_keeps_a_fire_out_nor_keeps_it_open(clock_error_s):
    job = mark(job_of(fire(1)), 1, "out", time=NOON + clock_error_s)
    assert only(job).status == "out"
    assert only(hear(job, fire(1, **LATER))).status == "again"
    assert only(mark(job, 1, "out", time=NOON + 4000)).status == "out"


@pytest.mark.parametrize("verdict", ["false", "known"])
@pytest.mark.parametrize(
    ("later", "is_open"),
    [
        (fire(1, **CLIPPED, revision=2, seen=NOON + 30), False),
        (fire(1, **CLIPPED | LATER), True),
        (fire(1, **WARM | LATER), False),
    ],
    ids=["the same pass", "the next pass", "measured at last"],
)
def test_a_verdict_on_what_the_camera_clips_lasts_for_one_pass(verdict, later, is_open):
    assert only(hear(mark(job_of(fire(1, **CLIPPED)), 1, verdict), later)).open == is_open


@pytest.mark.parametrize(
    ("marked", "later", "doubt"),
    [
        (fire(1, **COOLED), fire(1, **COOLED | LATER | {"peak_celsius": 400}), "marked at 60 °C"),
        (fire(1, error_m=30), going_fire(**LATER | {"area_m2": 900, **NO_HEAT}), "an outline"),
        (fire(1), going_fire(**NO_HEAT), "an outline"),
        (fire(1, error_m=80), fire(1, 60, **LATER), "60 m from"),
        (fire(1, error_m=80), fire(1, 60, revision=2), None),
        (fire(1, **ONLY_BEARING), fire(1, **LATER), "a position"),
        (fire(1, **ONLY_BEARING), fire(1, revision=2), None),
        (fire(1, **ONLY_BEARING), fire(1, **ONLY_BEARING | LATER), "no position"),
        (fire(1, **ONLY_BEARING), fire(1, **ONLY_BEARING, revision=2, seen=NOON + 30), None),
    ],
    ids=["cooled", "spot", "fuller", "vague", "refined", "bearing", "crossed", "later", "at once"],
)
def test_a_false_alarm_gives_no_room_for_a_fire_in_what_was_not_known(marked, later, doubt):
    place = only(hear(mark(job_of(marked), 1, "false"), later))
    assert doubt in place.judgement.doubt if doubt else not place.open


def test_a_fire_that_flared_and_cooled_stays_open():
    job = mark(job_of(fire(1, **WARM)), 1, "false")
    hear(job, fire(1, **WARM | LATER | {"peak_celsius": 638}), fire(1, **WARM | {"revision": 3}))
    assert only(job).judgement.doubt == "It has read 638 °C, and was marked at 132 °C."


def test_a_verdict_is_about_what_the_page_showed_and_not_what_came_meanwhile():
    job = job_of(fire(1, **WARM))
    shown = only(job).evidence
    hear(job, fire(1, **WARM | LATER | {"peak_celsius": 638}))
    request = MarkRequest(fire=FireKey("hawk-1", INCIDENT, 1), verdict="false", seen=shown)
    job.marks.add(mark_for(request, only(job), NOON))
    assert only(job).status == "again"


@pytest.mark.parametrize(("errors", "judged"), [((50, 60), "hawk-1"), ((60, 50), "hawk-2")])
def test_when_joined_reports_part_only_the_one_whose_position_was_shown_stays_closed(
    errors, judged
):
    job = job_of(fire(1, 0, error_m=errors[0]), fire(1, 40, error_m=errors[1], **HAWK_2))
    assert only(mark(job, 1, "false")).status == "false"
    hear(job, fire(1, -10, **LATER), fire(1, 50, **LATER | HAWK_2))
    both = {"Fire 1 hawk-1": "unchecked", "Fire 1 hawk-2": "unchecked"}
    assert statuses(job) == both | {f"Fire 1 {judged}": "false"}


@pytest.mark.parametrize(("verdict", "status"), [("confirmed", "confirmed"), (None, "again")])
@pytest.mark.parametrize("survivor", [20, 21])
def test_a_fire_that_merges_with_one_put_out_stays_open_with_both_notes(verdict, status, survivor):
    job = job_of(fire(20), fire(21, 5))
    mark(mark(job, 20, verdict, "by the gate"), 21, "out", "doused")
    place = only(hear(job, fire(41 - survivor, state="merged", merged_into=survivor, revision=2)))
    assert (place.status, place.notes) == (status, ["by the gate", "doused"])


def test_a_second_tap_changes_nothing_and_undoing_is_its_own_action():
    job = mark(mark(job_of(fire(1)), 1, "out", "doused"), 1, "out")
    assert (only(job).status, len(only(job).history)) == ("out", 1)
    place = only(mark(mark(job, 1, "undo"), 1, "undo"))
    assert (place.status, place.notes, len(place.history)) == ("unchecked", ["doused"], 2)


@pytest.mark.parametrize(
    ("newer", "late", "status"),
    [
        ("confirmed", "out", "confirmed"),
        ("confirmed", "false", "confirmed"),
        ("out", "false", "out"),
        ("false", "confirmed", "confirmed"),
    ],
)
def test_of_verdicts_given_apart_the_one_that_hides_least_counts(newer, late, status):
    job = mark(mark(job_of(fire(1)), 1, newer), 1, late, "sent late", follows=())
    place = only(job)
    assert (place.status, place.notes, len(place.history)) == (status, ["sent late"], 2)
    assert bool(place.judgement.doubt) == place.open
    assert only(mark(job, 1, "false")).status == "false"


@pytest.mark.parametrize("late", ["confirmed", "undo", "false"])
def test_a_verdict_that_was_replaced_before_it_arrived_does_not_count(late):
    job = mark(job_of(fire(1)), 1, "out", follows=("late",))
    assert only(mark(job, 1, late, id="late", follows=())).status == "out"


def test_a_late_verdict_neither_makes_a_known_source_nor_takes_one_back():
    with pytest.raises(MarkRefused, match="another verdict meanwhile"):
        mark(mark(job_of(fire(1)), 1, "confirmed"), 1, "known", follows=())
    job = mark(job_of(fire(1)), 1, "known", follows=("late",))
    assert mark(job, 1, "undo", id="late", follows=()).marks.heat_sources()


def test_a_note_is_no_verdict():
    job = hear(mark(job_of(fire(1)), 1, "out", "doused"), fire(1, **LATER))
    place = only(mark(job, 1, None, "going back"))
    assert (place.status, place.notes) == ("again", ["doused", "going back"])


def next_week(*fires):
    """With a pump known from an earlier job."""
    return job_of(*fires, marks=mark(job_of(fire(1, **WARM)), 1, "known", "the pump").marks)


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (fire(4, 5, **WARM | NEXT_WEEK | {"peak_celsius": 170}), "known"),
        (fire(4, 5, **WARM | NEXT_WEEK | {"peak_celsius": 400}), "again"),
        (fire(4, 5, **CLIPPED | NEXT_WEEK), "again"),
        (fire(4, 5, sensors=["rgb"], **NEXT_WEEK), "again"),
        (fire(4, 5, sensors=["rgb"], labels=["smoke"], **NEXT_WEEK), "again"),
        (fire(4, 5, **WARM | NEXT_WEEK | {"labels": ["hotspot", "smoke"]}), "known"),
        (going_fire(4, **WARM | NEXT_WEEK), "again"),
        (fire(4, 22, **WARM | NEXT_WEEK), "unchecked"),
        (fire(4, 5, error_m=80, **WARM | NEXT_WEEK), "unchecked"),
    ],
    ids=[
        "the same",
        "hotter",
        "clipped",
        "flame",
        "smoke",
        "measured",
        "larger",
        "beside it",
        "vague",
    ],
)
def test_a_known_source_is_quiet_in_later_jobs_until_it_heats_or_grows(found, status):
    place = only(next_week(found))
    assert (place.status, place.notes) == (status, [] if status == "unchecked" else ["the pump"])


@pytest.mark.parametrize(
    ("later", "is_open"),
    [
        (fire(4, sensors=["rgb"], **NEXT_WEEK), True),
        (fire(1, **BOTH_CAMERAS | LATER, peak_time=utc(NOON)), True),
        (fire(1, **BOTH_CAMERAS | LATER, first_seen=utc(NOON)), True),
        (fire(1, **BOTH_CAMERAS | LATER, peak_time=utc(NOON + 540)), False),
    ],
    ids=["no reading", "an old reading", "a reading of unknown age", "measured"],
)
def test_visible_flame_opens_a_known_source_unless_its_heat_is_measured_then(later, is_open):
    """From 120 °C a thermal camera calls a pump `fire`, so flame adds no label."""
    marks = mark(job_of(fire(1, peak_celsius=132)), 1, "known").marks
    assert only(job_of(later, marks=marks)).open == is_open


@pytest.mark.parametrize(("east", "status"), [(9, "known"), (11, "unchecked")])
def test_wide_radii_do_not_stretch_a_known_source(east, status):
    marks = mark(job_of(fire(1, error_m=15, **WARM)), 1, "known").marks
    assert only(job_of(fire(4, east, error_m=15, **WARM | NEXT_WEEK), marks=marks)).status == status


def test_a_known_source_covers_one_fire_only():
    job = next_week(fire(4, 7, **WARM | NEXT_WEEK), fire(5, 1, **WARM | NEXT_WEEK))
    assert list(statuses(job).items()) == [
        ("Hotspot 4 hawk-1", "unchecked"),
        ("Hotspot 5 hawk-1", "known"),
    ]


def test_a_known_source_can_be_taken_back_from_any_job():
    job = mark(next_week(fire(4, **WARM | NEXT_WEEK)), 4, "undo", incident=NEXT_WEEK["incident"])
    assert only(job).open and only(job_of(fire(1, **WARM), marks=job.marks)).open
    job = next_week(fire(4, **WARM | NEXT_WEEK))
    job.marks.add(forgetting(*job.marks.heat_sources(), NOON + 9e5))
    assert only(job).open and not job.marks.heat_sources()


def test_a_known_source_needs_a_good_position():
    with pytest.raises(MarkRefused, match="within 15 m"):
        mark(job_of(fire(1, error_m=80)), 1, "known")
