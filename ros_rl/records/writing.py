"""Writes a rosbag2 MCAP bag that is readable at every checkpoint, not only once it is closed."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_typestore

from ros_rl.errors import UserError
from ros_rl.records.mcap_tail import TAIL, seal
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig

SETTINGS_FORMAT = 1
# metadata.yaml is slow to make and only sums up, so it is rewritten less often than the data.
CHECKPOINTS_A_SUMMARY = 15
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    """A failed write ends the recording, keeps what was written, and sets `problem`."""

    def __init__(self, path: Path) -> None:
        self.problem = ""
        self.messages = 0
        self.types = get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Any] = {}
        self._checkpoints = 0
        try:
            self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            self._writer.open()
        except (OSError, WriterError) as error:
            raise UserError(f"cannot record to {path}: {error}") from None
        self._storage: Any = self._writer.storage

    def add_topic(self, topic: str, kind: str, *, latched: bool = False) -> None:
        self._connections[topic] = self._writer.add_connection(
            topic, kind, typestore=self.types, offered_qos_profiles=[_LATCHED] * latched
        )

    def add_settings(
        self, topic: str, rig: Rig, model: Model, launch: Mapping[str, object]
    ) -> None:
        """As a message, since a bag that is cut short keeps its start but may lose its metadata."""
        settings = {
            "version": SETTINGS_FORMAT,
            "launch": launch,
            "rig": rig.model_dump(mode="json"),
            "model": model.model_dump(mode="json"),
        }
        kind = "std_msgs/msg/String"
        self.add_topic(topic, kind, latched=True)
        message = self.types.types[kind](json.dumps(settings))
        self.write(topic, time.time_ns(), self.types.serialize_cdr(message, kind))

    def write(self, topic: str, time_ns: int, data: bytes | memoryview) -> None:
        if not self.problem:
            with self._keeping_what_is_there():
                # Without an index, readers insist on times that never go back.
                time_ns = max(time_ns, self._writer.max_timestamp)
                self._writer.write(self._connections[topic], time_ns, data)
                self.messages += 1

    def checkpoint(self) -> None:
        """Puts all so far on the disk, with an ending that the next data will overwrite."""
        if self.problem or not self._storage.chunk.bio.tell():
            return
        with self._keeping_what_is_there():
            file = self._storage.bio
            self._storage.close_chunk()
            file.write(TAIL)
            file.seek(-len(TAIL), os.SEEK_CUR)
            os.fsync(file.fileno())
            if self._checkpoints % CHECKPOINTS_A_SUMMARY == 0:
                # rosbags writes metadata.yaml only on closing, so close a copy that has no storage.
                snapshot: Any = copy(self._writer)
                snapshot.storage = SimpleNamespace(path=self._storage.path, close=lambda *_: None)
                snapshot.close()
            self._checkpoints += 1

    def close(self) -> None:
        if not self.problem:
            with self._keeping_what_is_there():
                self._writer.close()

    @contextmanager
    def _keeping_what_is_there(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.problem = f"recording stopped: {error.strerror}"
            with suppress(OSError):
                self._storage.abort()
            with suppress(OSError):
                seal(self._storage.path)
