"""Settings of safe exploration, and of the Gaussian-feature policy."""

from ros_rl.settings.section import Section, setting


class EnvelopeSettings(Section):
    max_angle_deg: float = setting(
        60.0, 5.0, 180.0, "Further than this from the target, the recovery law acts.", live=True
    )
    max_rate_deg_s: float = setting(
        400.0, 20.0, 2000.0, "Faster than this, the recovery law acts.", live=True
    )
    max_travel: float = setting(
        0.92, 0.3, 1.0, "Past this share of a servo's travel or a wheel's speed, too.", live=True
    )
    recovery_rate_deg_s: float = setting(
        60.0, 5.0, 360.0, "How fast the recovery law turns the rig back.", live=True
    )
    practice_deg: float = setting(
        20.0, 0.0, 45.0, "Practice targets lie this near the target, by axis; 0 is none.", live=True
    )
    practice_pause_s: float = setting(
        10.0, 0.0, 3600.0, "Practice waits this long after a new target or teleop.", live=True
    )


class GaussianSettings(Section):
    pass
