"""Where each message goes on an MQTT broker, and in what form. docs/fleet.md lists the topics."""

import json
from base64 import b64decode, b64encode

from emberhawk.geo.legs import LEG_S
from emberhawk.links.holdings import Lasting
from emberhawk.messages import Coverage, Fire, Message, Picture, WithJpeg

ROOT = "emberhawk"
GONE = "aircraft_gone"


def topic_of(message: Message) -> str:
    start = f"{ROOT}/{message.vehicle}/{message.type}"
    if isinstance(message, Fire):
        return f"{start}/{message.incident}/{message.id}"
    if isinstance(message, Picture):
        return f"{start}/{message.incident}/{message.id}/{message.camera}"
    if isinstance(message, Coverage):
        return f"{start}/{message.incident}/{message.boot}/{number_of(message)}"
    return start


def number_of(message: Lasting) -> int:
    """The number in its topic: a fire's, or that of a leg within its boot."""
    return int(message.start_t // LEG_S) if isinstance(message, Coverage) else message.id


def payload_of(message: Message) -> bytes:
    """The message's JSON. A JPEG goes inside it, as base64."""
    if not isinstance(message, WithJpeg):
        return message.model_dump_json().encode()
    fields = message.model_dump(mode="json") | {"jpeg": b64encode(message.jpeg).decode()}
    return json.dumps(fields, separators=(",", ":")).encode()


def split_jpeg(payload: bytes) -> tuple[bytes, bytes]:
    """A picture's JSON as other links carry it, and its JPEG. Raises ValueError if unsound."""
    fields = json.loads(payload)
    jpeg = b64decode(str(fields.pop("jpeg", "")), validate=True)
    return json.dumps(fields, separators=(",", ":")).encode(), jpeg
