"""The pre-flight check."""

from collections.abc import Iterator

from emberhawk.doctor import computer, devices, software
from emberhawk.doctor.cameras import check_calibration
from emberhawk.doctor.finding import Finding
from emberhawk.perception.models import best_models
from emberhawk.settings import Settings


def examine(settings: Settings, seconds: float) -> Iterator[Finding]:
    cameras = [camera for camera, own in settings.rig.items() if own.source]
    yield from software.check_settings(settings, cameras)
    yield software.check_bundle(settings)
    models = best_models(settings, cameras or settings.rig)
    yield from software.check_backend(models)
    yield software.check_zeromq(settings.zmq)
    if settings.mqtt.broker:
        yield software.check_mqtt(settings)
    yield from devices.check_devices(settings, cameras, models, seconds)
    if settings.mavlink.endpoints:
        yield from (check_calibration(camera, settings.camera(camera)) for camera in cameras)
    yield computer.check_storage(settings)
    yield computer.check_temperature(settings.schedule.hot_celsius)
