"""The host's end of hardware/PROTOCOL.md."""

from collections import deque
from collections.abc import Sequence
from math import radians

from ros_rl.errors import UserError
from ros_rl.geometry.vector import GRAVITY
from ros_rl.link import protocol
from ros_rl.link.base import Link, Reading
from ros_rl.link.clock import DeviceClock
from ros_rl.link.port import Port
from ros_rl.link.protocol import Configuration, Frame, Identity, OutputState, Request

HANDSHAKE_RETRY_S = 0.1
PING_S = 1.0
SILENCE_S = 0.1
BOOT_S = 5.0
_STATES = tuple(OutputState)


class NativeLink(Link):
    def __init__(self, port: Port, configuration: Configuration) -> None:
        super().__init__([port])
        if len(configuration.channels) > protocol.CHANNELS:
            raise UserError(f"this device has channels 0 to {protocol.CHANNELS - 1} only")
        self.identity: Identity | None = None
        self._port = port
        self._configuration = configuration.pack()
        self._decoder = protocol.Decoder()
        self._openings = 0
        self._uid: int | None = None
        self._sequence = 0
        self._asked = (-1, 0.0)
        self._ask_at = 0.0
        self._heard_at = 0.0
        self._begin(0.0)

    def _begin(self, now: float) -> None:
        self.identity, self.state, self.pulses = None, OutputState.OFF, ()
        self._configured = False
        self._refusal = ""
        self._began = now
        self._clock = DeviceClock()
        self._device_time = 0.0
        self._previous: tuple[int, int] | None = None
        self._round_trips: deque[float] = deque(maxlen=10)
        self._latched = -1
        self._sensor_fault = False

    def _reset(self, now: float, cause: str) -> None:
        if self._configured:
            self.session += 1
            self.health.last_reset = cause
        self._begin(now)

    def poll(self, now: float) -> list[Reading]:
        data = self._port.read(now)
        if self._port.problem or self._port.openings != self._openings:
            self._openings = self._port.openings
            self._reset(now, f"{self._port.name} was disconnected")
        readings = []
        for frame in self._decoder.feed(data):
            if frame.kind == protocol.SAMPLE and len(frame.payload) == protocol.SAMPLE_LAYOUT.size:
                if reading := self._on_sample(now, frame):
                    readings.append(reading)
            elif frame.kind == protocol.IDENTITY and frame.payload:
                self._on_identity(now, frame)
        if not self._configured and now >= self._ask_at:
            self._shake_hands(now)
        self.health.bad_frames = self._decoder.rejected
        self.health.problem = "" if readings else self._problem(now)
        return readings

    def send(self, now: float, request: Request, pulses: Sequence[int]) -> None:
        if self._configured:
            self._write(protocol.COMMAND, protocol.COMMAND_LAYOUT.pack(request, *pulses))
            if now >= self._ask_at:
                self._ask(now, protocol.HELLO, bytes([protocol.VERSION]), PING_S)

    def _write(self, kind: int, payload: bytes) -> None:
        self._sequence = (self._sequence + 1) & 0xFFFF
        self._port.write(protocol.encode(kind, self._sequence, payload))

    def _ask(self, now: float, kind: int, payload: bytes, again_after: float) -> None:
        self._write(kind, payload)
        self._asked, self._ask_at = (self._sequence, now), now + again_after

    def _shake_hands(self, now: float) -> None:
        self._port.write(b"\0")
        if self.identity is None:
            self._ask(now, protocol.HELLO, bytes([protocol.VERSION]), HANDSHAKE_RETRY_S)
            return
        if self.identity.configuration:
            # It has another rig file's limits, and takes new ones only once it has parked.
            self._write(protocol.COMMAND, protocol.COMMAND_LAYOUT.pack(Request.DISARM, 0, 0, 0))
        self._ask(now, protocol.CONFIGURE, self._configuration, HANDSHAKE_RETRY_S)

    def _on_identity(self, now: float, frame: Frame) -> None:
        if frame.payload[0] != protocol.VERSION:
            self._refusal = (
                f"{self._port.name} speaks protocol {frame.payload[0]}, not {protocol.VERSION}; "
                "flash hardware/firmware"
            )
            return
        if len(frame.payload) != protocol.IDENTITY_LAYOUT.size:
            return
        identity = Identity(*protocol.IDENTITY_LAYOUT.unpack(frame.payload))
        if self._uid not in (None, identity.uid):
            self._reset(now, "another board was plugged in")
            self._refusal = f"{self._port.name} is another board; restart ros_rl to use it"
            return
        if not identity.sample_us:
            return
        if frame.sequence == self._asked[0]:
            self._round_trips.append(now - self._asked[1])
            self.health.round_trip_s = min(self._round_trips)
        if self.identity is None:
            self._ask_at = now
        self.identity, self._uid, self._refusal = identity, identity.uid, ""
        self.sample_period_s = identity.sample_us * 1e-6
        self._gyro_scale = radians(identity.gyro_range_dps) / 32768
        self._accel_scale = GRAVITY * identity.accel_range_g / 32768
        name = identity.name.rstrip(b"\0").decode("ascii", "replace")
        self.health.device = f"{name} {identity.uid:08x}"
        if identity.configuration == protocol.crc(self._configuration):
            self._configured = True

    def _on_sample(self, now: float, frame: Frame) -> Reading | None:
        time_us, gx, gy, gz, ax, ay, az, *pulses, state, flags, command, _ = (
            protocol.SAMPLE_LAYOUT.unpack(frame.payload)
        )
        if not self._configured or state >= len(_STATES):
            return None
        if not flags & protocol.CONFIGURED:
            self._reset(now, "the board rebooted; if servos were moving, power them separately")
            return None
        interval = self.sample_period_s
        if self._previous:
            interval = ((time_us - self._previous[1]) & 0xFFFFFFFF) * 1e-6
            self.health.lost_samples += (frame.sequence - self._previous[0] - 1) & 0xFFFF
        self._previous = (frame.sequence, time_us)
        self._device_time += interval
        self._heard_at = now
        self.health.samples += 1
        self.state, self.pulses = _STATES[state], pulses
        time = self._clock.host_time(self._device_time, now) - 0.5 * self.health.round_trip_s
        tick = bool(flags & protocol.TICK)
        if tick and self.state == OutputState.RUNNING:
            self.health.late_commands += command == self._latched
            self._latched = command
        self._sensor_fault = bool(flags & protocol.SENSOR_FAULT)
        if self._sensor_fault:
            return None
        g, a = self._gyro_scale, self._accel_scale
        gyro, accel = (gx * g, gy * g, gz * g), (ax * a, ay * a, az * a)
        return Reading(time, interval * self._clock.rate, gyro, accel, tick)

    def _problem(self, now: float) -> str:
        name = self._port.name
        if self._port.problem or self._refusal:
            return self._port.problem or self._refusal
        if self._configured:
            if now - self._heard_at > SILENCE_S:
                return f"no samples from {name}"
            return "the IMU does not answer; check its wiring" if self._sensor_fault else ""
        if now - self._began < BOOT_S:
            return f"connecting to {name}"
        if self.identity is not None:
            return f"{name} does not take this rig's limits; release its stop button"
        return (
            f"no frames from {name} in {BOOT_S:.0f} s; flash hardware/firmware or set `link.baud`"
        )
