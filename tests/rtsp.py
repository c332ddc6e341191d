"""A real RTSP camera on loopback: MediaMTX, fed with H.264."""

import json
import socket
import subprocess
import threading
from contextlib import closing, suppress

import av
import numpy as np

from running import free_port, wait_for
from scenes import meadow

PASSWORD = "hunter2"


class RtspCamera:
    def __init__(self, mediamtx, folder):
        self._port, self._done = free_port(), threading.Event()
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self._port}/main"
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "admin", "pass": PASSWORD, "permissions": rights}],
            "paths": {"main": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._command = [mediamtx, folder / "mediamtx.yml"]
        self._feeder = threading.Thread(target=self._feed)

    def __enter__(self):
        self.start()
        self._feeder.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.kill()
        self._feeder.join()

    def start(self):
        self.server = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._listening)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def _listening(self):
        with closing(socket.socket()) as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _feed(self):
        while not self._done.wait(0.2):
            with suppress(av.FFmpegError, OSError):
                self._publish()

    def _publish(self):
        ground, index = meadow(), 0
        with av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as container:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
            stream = container.add_stream("libx264", rate=10, options=options)
            stream.height, stream.width = ground.shape[:2]
            while not self._done.wait(0.1):
                frame = av.VideoFrame.from_ndarray(np.roll(ground, index, 1), "bgr24")
                frame.pts, index = index, index + 1
                container.mux(stream.encode(frame))
