"""`[store]`."""

from runtime.system.section import Secret, Section


class StoreSettings(Section):
    url: Secret | None = None  # of a PostgreSQL database; unset: SQLite, in data_dir
