"""Reaching a PostgreSQL server, and saying why it cannot be reached without showing a secret."""

import re
from contextlib import ExitStack, closing
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from runtime.errors import StartError
from runtime.store.engines import URL_FORM, is_postgres_url
from runtime.system.masking import mask

OLDEST_POSTGRES = 14  # for idle_session_timeout
SILENCE = 8  # seconds, after which either side takes the other for gone

# The URL may set these otherwise.
_CLIENT_DEFAULTS: dict[str, Any] = {
    "application_name": "longthread",
    "connect_timeout": 5,
    "target_session_attrs": "read-write",  # a replica would grant a lock of its own
    "keepalives_idle": SILENCE // 2,
    "keepalives_interval": 1,
    "keepalives_count": SILENCE // 2,
    "tcp_user_timeout": SILENCE * 1000,
}
_SESSION = f"""
    SET tcp_keepalives_idle = {SILENCE // 2};
    SET tcp_keepalives_interval = 1;
    SET tcp_keepalives_count = {SILENCE // 2};
    SET tcp_user_timeout = '{SILENCE}s';
    SET idle_session_timeout = 0;
    SET idle_in_transaction_session_timeout = '{SILENCE}s';
    SET lock_timeout = '10s';
    SET default_transaction_isolation = 'read committed';
    SET extra_float_digits = 1;
    -- A plan made while a table was small would go on reading all of it.
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'
"""
_NOT_A_URL = f"The database's URL {URL_FORM}."


def _parameters(url: str) -> dict[str, Any]:
    if not is_postgres_url(url):
        raise StartError(_NOT_A_URL)
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError) as error:  # its message may quote the URL
        if unknown := re.search(r'query parameter: "(\w+)"', str(error)):
            raise StartError(f"PostgreSQL has no parameter {unknown[1]} for its URL.") from None
        raise StartError(_NOT_A_URL) from None
    if not re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))):
        raise StartError(_NOT_A_URL)
    return parameters


def name_of(url: str) -> str:
    """For messages, such as `the PostgreSQL database bot at db:5432`. Raises `StartError`."""
    found = _parameters(url)
    place = ":".join(str(found[key]) for key in ("host", "port") if key in found)
    parts = "the PostgreSQL database", found.get("dbname"), place and f"at {place}"
    return " ".join(str(part) for part in parts if part)


def reason_of(error: psycopg.Error) -> str:
    """Without the details, which may quote a row."""
    first_line = (error.diag.message_primary or str(error)).partition("\n")[0]
    return re.split(r"(?:FATAL|failed): +", first_line)[-1].rstrip(". ")


def connect(url: str) -> psycopg.Connection[Any]:
    """Raises `StartError`."""
    parameters = _CLIENT_DEFAULTS | _parameters(url) | {"client_encoding": "UTF8"}
    name = name_of(url)
    try:
        with ExitStack() as on_failure:
            server = psycopg.connect(make_conninfo(**parameters), autocommit=True)
            on_failure.enter_context(closing(server))
            _check_server(server, name)
            server.prepared_max = 500
            server.execute(_SESSION.encode())
            on_failure.pop_all()
    except (psycopg.Error, UnicodeError) as error:
        reason = reason_of(error) if isinstance(error, psycopg.Error) else "its host is no name"
        secret = [str(parameters.get("password", ""))]
        raise StartError(f"Cannot connect to {name}: {mask(reason, secret)}.") from None
    return server


def _check_server(server: psycopg.Connection[Any], name: str) -> None:
    if (major := server.info.server_version // 10_000) < OLDEST_POSTGRES:
        raise StartError(
            f"Longthread needs PostgreSQL {OLDEST_POSTGRES} or newer, and {name} is on {major}."
        )
    if (encoding := server.info.parameter_status("server_encoding")) != "UTF8":
        raise StartError(
            f"Longthread needs the encoding UTF8, and {name} was created with {encoding}."
        )
