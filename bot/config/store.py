"""`[store]`."""

from typing import Annotated

from pydantic import AfterValidator, SecretStr

from runtime.system.section import Secret, Section


def _of_postgres(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError("must look like postgresql://user:password@host/database; unset is SQLite")
    return url


class StoreSettings(Section):
    url: Annotated[Secret, AfterValidator(_of_postgres)] | None = None  # unset: SQLite, in data_dir
