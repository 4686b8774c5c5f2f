from runtime.store.database import Database


class SqliteArchive:
    def __init__(self, database: Database) -> None:
        self._database = database
