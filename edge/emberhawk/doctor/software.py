"""Checks of the settings, the bundle, the back end, ZeroMQ and MQTT."""

from collections.abc import Iterator

from emberhawk.doctor.finding import Finding, fail, ok, warn
from emberhawk.errors import InputError
from emberhawk.frames import Camera
from emberhawk.links.zeromq import ZeromqLink
from emberhawk.perception.models import Models
from emberhawk.runtime.backend import EngineMissing
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.onnx_runtime import installed_packages
from emberhawk.settings import Settings
from emberhawk.settings.cameras import section_of
from emberhawk.settings.links import ZmqSettings

NEW_BUNDLE = "install Emberhawk again, or point models.bundle at a sound bundle"


def check_settings(settings: Settings, cameras: list[Camera]) -> Iterator[Finding]:
    if not cameras:
        yield fail("settings", "no camera is set", "set rgb.source or thermal.source")
        return
    yield ok("settings", f"{settings.vehicle} on {settings.profile}, with {' and '.join(cameras)}")
    for camera in cameras:
        if not settings.camera(camera).has_lens:
            text = f"the {camera} camera's field of view is unknown, so radii will be wide"
            section = section_of(camera)
            yield warn("settings", text, f"set {section}.hfov_deg or {section}.calibration")
    for camera in settings.cameras:
        if camera not in cameras:
            text = f"the {camera} camera has no source, so it is not used"
            yield warn("settings", text, f"set {section_of(camera)}.source")


def check_bundle(settings: Settings) -> Finding:
    try:
        bundle = open_bundle(settings.models.bundle)
        files = [bundle.checked(name) for name in bundle.manifest.sha256]
    except InputError as error:
        return fail("bundle", str(error), NEW_BUNDLE)
    return ok("bundle", f"{bundle.folder}: {len(files)} files match their checksums")


def check_backend(models: Models) -> Iterator[Finding]:
    packages = installed_packages()
    if len(packages) > 1:
        remedy = f"pip uninstall {' '.join(packages)}, then install only one of them"
        yield fail("backend", f"{' and '.join(packages)} overwrite each other", remedy)
    for name, error in models.passed_over.items():
        if isinstance(error, EngineMissing):
            remedy = "run build-engines as the service's user, or let the service build them"
            yield warn("backend", f"{name} has no engines yet: {error}", remedy)
        else:
            remedy = "mend it as docs/backends.md describes, or set models.backend to a slower one"
            yield fail("backend", f"{name}: {error}", remedy)
    for fault in models.faults:
        yield fail("backend", f"a model cannot run: {fault}", NEW_BUNDLE)
    if models.finders:
        yield ok("backend", f"the models pass their self-test on {models.backend}")


def check_zeromq(zmq: ZmqSettings) -> Finding:
    try:
        ZeromqLink(zmq).close()
    except InputError as error:
        return fail("zeromq", str(error), "stop the service if it runs; else mend [zmq]")
    if zmq.insecure and not zmq.secret_key_file:
        remedy = "make keys, and set zmq.secret_key_file and zmq.allowed_clients"
        return warn("zeromq", f"anyone who reaches {zmq.bind} can listen", remedy)
    return ok("zeromq", zmq.bind + ", with CURVE" * bool(zmq.secret_key_file))


def check_mqtt(settings: Settings) -> Finding:
    from emberhawk.links.mqtt_check import check_broker  # most rigs have no broker

    try:
        problem = check_broker(settings)
    except InputError as error:
        return fail("mqtt", str(error), "mend the file that [mqtt] names")
    if problem and problem.code == "mqtt_refused":
        remedy = "mend [mqtt], or enrol this aircraft on the broker, as docs/fleet.md says"
        return fail("mqtt", problem.detail, remedy)
    if problem:
        remedy = "check the modem and mqtt.broker; fires wait on board until it answers"
        return warn("mqtt", problem.detail, remedy)
    if settings.mqtt.insecure:
        return warn("mqtt", "its messages are not protected on the way", "use an mqtts:// broker")
    return ok("mqtt", "the broker takes this aircraft's messages")
