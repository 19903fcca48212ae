"""Keeps two rigs on a machine out of one namespace, where each would take the other's commands."""

import hashlib
import os
import socket

from ros_rl.errors import UserError


def claim_namespace(namespace: str) -> socket.socket:
    """Holds the claim until the socket is closed, or its process ends in any way."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(b"\0ros_rl/" + hashlib.sha256(f"{domain}{namespace}".encode()).digest())
    except OSError:
        claim.close()
        raise UserError(
            f"a rig is already running in namespace {namespace} on ROS domain {domain}; "
            "stop it, or give this one another namespace"
        ) from None
    return claim
