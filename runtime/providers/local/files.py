"""From a model's name to a GGUF file on disk. A file that is there needs no network."""

import fcntl
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from runtime.errors import StartError
from runtime.providers.local.protocol import LoadRequest, LogLine
from runtime.providers.settings import (
    CONVERTED_LOCAL_MODELS,
    DEFAULT_LOCAL_FILENAME,
    DEFAULT_LOCAL_MODEL,
    FALLBACK_LOCAL_MODEL,
    SMALL_LOCAL_MODEL,
    is_gguf,
)

Tell = Callable[[LogLine], None]

_FALLBACKS = {
    FALLBACK_LOCAL_MODEL: "a small model that manages simple questions and reminders",
    SMALL_LOCAL_MODEL: "a tiny model that answers poorly and cannot use tools",
}
_SOURCES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


class _FetchError(Exception):
    pass


def obtain(order: LoadRequest, tell: Tell) -> tuple[str, Path]:
    """The name and the file of the model to run."""
    folder, model = Path(order.folder).absolute(), order.model
    if model and is_gguf(model):
        path = Path(model).expanduser().absolute()
        if not path.is_file():
            raise StartError(f"There is no model file at {path}. Correct the provider's model.")
        return path.stem, path
    refusals: list[str] = []
    for name in [model] if model else [DEFAULT_LOCAL_MODEL, *_FALLBACKS]:
        try:
            if name in CONVERTED_LOCAL_MODELS:
                path = _converted(name, folder, tell)
            else:
                path = _gguf(name, order.filename, folder, tell)
        except _FetchError as error:
            refusals.append(f"Cannot download {name} ({error}).")
            continue
        if refusals:
            warning = " ".join([*refusals, f"Using {name} instead, {_FALLBACKS[name]}."])
            tell(LogLine(logging.WARNING, warning))
        return name, path
    raise StartError(
        f"{' '.join(refusals)} Check the name, the network and the free space on disk, or set "
        "the provider's model to the path of a GGUF file."
    )


def _gguf(repository: str, filename: str | None, folder: Path, tell: Tell) -> Path:
    filename = filename or DEFAULT_LOCAL_FILENAME
    home = folder / repository

    def fetch() -> None:
        tell(LogLine(logging.INFO, f"Fetching {filename} into {home}; this happens once."))
        _download(repository, filename, home)

    return _once(home, filename, fetch)


def _converted(repository: str, folder: Path, tell: Tell) -> Path:
    home, filename = folder / repository, f"{repository.partition('/')[2]}-Q8_0.gguf"

    def fetch() -> None:
        from runtime.providers.local.convert import convert  # it loads numpy

        tell(LogLine(logging.INFO, f"Fetching and converting {repository}; this happens once."))
        # Gigabytes of weights are not kept once converted. The tiny model's go to the hub's
        # cache, where the next data folder or test run finds them.
        scratch = None if repository == SMALL_LOCAL_MODEL else home / "source"
        try:
            sources = {name: _source(repository, name, scratch) for name in _SOURCES}
            convert(sources, home / filename)
        except OSError as error:  # a full disk, which may still have room for a smaller model
            raise _FetchError(_cause(error)) from error
        finally:
            if scratch:
                shutil.rmtree(scratch, ignore_errors=True)

    return _once(home, filename, fetch)


def _once(home: Path, filename: str, make: Callable[[], None]) -> Path:
    path = home / filename
    if not path.is_file():
        home.mkdir(parents=True, exist_ok=True)
        with (home / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another command may be making it right now
            # Each interrupted download leaves its own part behind, and none is ever resumed.
            for leftover in home.rglob("*.incomplete"):
                leftover.unlink()
            if not path.is_file():
                make()
    return path


def _source(repository: str, filename: str, home: Path | None) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, filename)
    return Path(cached) if isinstance(cached, str) else _download(repository, filename, home)


def _download(repository: str, filename: str, home: Path | None) -> Path:
    """Fetch a file into `home`, or else into the hub's cache. It appears only when whole."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # we report a failure, once
    try:
        # This fails at once without a network, where the download would retry for 25 seconds.
        get_hf_file_metadata(hf_hub_url(repository, filename))
        return Path(hf_hub_download(repository, filename, local_dir=home))
    except Exception as error:  # those of its HTTP and storage clients have no common base
        raise _FetchError(_cause(error)) from error


def _cause(error: BaseException) -> str:
    """The root of the hub client's long explanations."""
    while True:
        if status := getattr(getattr(error, "response", None), "status_code", None):
            return f"HTTP {status}"
        if error.__cause__ is None:
            return str(error).strip().partition("\n")[0][:200] or type(error).__name__
        error = error.__cause__
