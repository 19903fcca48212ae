"""Settings of self-regulated learning."""

from ros_rl.settings.section import Section


class SrlSettings(Section):
    pass
