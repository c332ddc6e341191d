"""The `run` command."""

import os
import signal
from contextlib import suppress

from emberhawk.cli.lines import Narrator
from emberhawk.cli.options import Config, Encoding, Rgb, Thermal
from emberhawk.messages import Message
from emberhawk.settings import load_settings


def run(
    config: Config = None, rgb: Rgb = None, thermal: Thermal = None, encoding: Encoding = None
) -> None:
    """Watch the cameras, and send alerts over ZeroMQ and MAVLink.

    A source is a V4L2 device, csi://0, a GStreamer pipeline, a URL, a video or a folder of frames.
    """
    from emberhawk.service import Service  # pymavlink is slow to import, and only this needs it

    settings = load_settings(
        config, rgb={"source": rgb}, thermal={"source": thermal, "encoding": encoding}
    )
    narrator = Narrator(live=True, resumes=True)

    def narrate(message: Message) -> None:
        with suppress(OSError):  # a full disk or a closed log must not stop the alerts
            narrator(message)

    service = Service(settings, narrate)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    if not service.run():
        os._exit(0)  # a normal exit aborts if the stuck thread wakes meanwhile
