"""`[store]`."""

from typing import Annotated

from pydantic import AfterValidator, SecretStr

from runtime.store.engines import URL_FORM, is_postgres_url
from runtime.system.section import Secret, Section


def _of_postgres(url: SecretStr) -> SecretStr:
    if not is_postgres_url(url.get_secret_value()):
        raise ValueError(URL_FORM)
    return url


class StoreSettings(Section):
    url: Annotated[Secret, AfterValidator(_of_postgres)] | None = None  # unset: SQLite, in data_dir
