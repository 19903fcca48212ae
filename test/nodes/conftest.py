import os
import subprocess
import sys

import pytest


@pytest.fixture
def two_machines():
    """The command prefixes of two network namespaces, joined to each other and to nothing else."""
    names = [f"ros_rl_{os.getpid()}_{side}" for side in "ab"]
    commands = [f"netns add {name}" for name in names]
    commands.append(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}")
    for host, name in enumerate(names, 1):
        setup = (f"address add 192.0.2.{host}/24 dev wire", "link set lo up", "link set wire up")
        commands += [f"-n {name} {each}" for each in (*setup, "route add 224.0.0.0/4 dev wire")]
    commands.append(f"netns exec {names[0]} true")
    made = []
    try:
        for command in commands:
            try:
                result = subprocess.run(["ip", *command.split()], capture_output=True, text=True)
            except FileNotFoundError:
                pytest.skip("iproute2 is not installed")
            if result.returncode:
                pytest.skip(f"cannot make a network namespace: {result.stderr.strip()}")
            made += command.split()[2:] if command.startswith("netns add") else []
        yield [("ip", "netns", "exec", name, sys.executable) for name in names]
    finally:
        for name in made:
            subprocess.run(["ip", "netns", "delete", name], check=True)
