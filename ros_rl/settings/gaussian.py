"""Settings of the Gaussian-feature policy."""

from ros_rl.settings.section import Section


class EnvelopeSettings(Section):
    pass


class GaussianSettings(Section):
    pass
