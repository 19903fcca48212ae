"""`ros-rl calibrate`."""


def calibrate() -> None:
    raise NotImplementedError
