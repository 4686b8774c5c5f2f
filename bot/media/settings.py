"""`[media]`."""

from runtime.section import Section


class MediaSettings(Section):
    pass
