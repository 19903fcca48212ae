"""`ros-rl train`."""


def train() -> None:
    raise NotImplementedError
