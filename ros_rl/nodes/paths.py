"""`nav_msgs/Path` as bytes.

rclpy makes several Python objects of each pose. For a long path that takes seconds, in which the
garbage collector stalls the control loop, so these work on the CDR itself.
"""

import struct
from array import array

import numpy as np

from ros_rl.errors import UserError
from ros_rl.geometry.frames import tangent_frames
from ros_rl.geometry.reference import Reference
from ros_rl.nodes.messages import WORLD_FRAME

# While DDS carries a path of 200,000 poses, samples wait for long enough to be a failsafe.
MAX_POSES = 50_000
# CDR aligns each number to its size, counting from the end of its own four-byte header.
_LITTLE_ENDIAN, _START = b"\0\1\0\0", 4
_HEAD, _COUNT, _POSE = struct.Struct("<iII"), struct.Struct("<I"), struct.Struct("<7d")
"""A head is a stamp, and the length of the frame's name that follows it."""
_UNNAMED_POSE = np.dtype([("head", "<u4", 4), ("position", "<f8", 3), ("attitude", "<f8", 4)])


def _aligned(offset: int, size: int) -> int:
    return offset + -(offset - _START) % size


def _check_length(count: int) -> None:
    if not 0 < count <= MAX_POSES:
        raise UserError(f"the path has {count:,} poses, and a live rig takes 1 to {MAX_POSES:,}")


def path_bytes(reference: Reference) -> bytes:
    _check_length(len(reference.times))
    nanoseconds = np.rint(1e9 * (reference.times - reference.times[0])).astype(np.int64)
    poses = np.zeros(len(nanoseconds), _UNNAMED_POSE)
    poses["head"][:, 0], poses["head"][:, 1] = np.divmod(nanoseconds, 10**9)
    poses["head"][:, 2] = 1
    poses["attitude"] = np.roll(reference.attitudes, -1, axis=1)
    # With a name of up to seven letters, the poses start aligned.
    head = _HEAD.pack(0, 0, len(WORLD_FRAME) + 1) + WORLD_FRAME.encode().ljust(8, b"\0")
    return _LITTLE_ENDIAN + head + _COUNT.pack(len(poses)) + poses.tobytes()


def read_path(data: bytes) -> Reference:
    """Timed from zero. Orientations that are all zeros are taken from the path's tangents."""
    if data[:2] != _LITTLE_ENDIAN[:2]:
        raise UserError("it is not little-endian")
    offset = _aligned(_START + _HEAD.size + _HEAD.unpack_from(data, _START)[2], 4)
    (count,), offset, numbers = _COUNT.unpack_from(data, offset), offset + 4, array("d")
    _check_length(count)
    try:
        for _ in range(count):
            seconds, nanoseconds, name = _HEAD.unpack_from(data, offset)
            offset = _aligned(offset + _HEAD.size + name, 8) + _POSE.size
            numbers.extend((seconds, nanoseconds, *_POSE.unpack_from(data, offset - _POSE.size)))
    except struct.error:
        raise UserError("it is cut short") from None
    stamps, positions, attitudes = np.hsplit(np.reshape(numbers, (count, 9)), (2, 5))
    attitudes = np.roll(attitudes, 1, axis=1) if attitudes.any() else tangent_frames(positions)
    return Reference.checked((stamps - stamps[0]) @ (1.0, 1e-9), attitudes)
