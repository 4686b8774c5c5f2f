"""The model's process: gets the file, serves it, and ends when its standard input closes."""

import os
import secrets
import sys
import threading
from pathlib import Path
from typing import Any

from runtime.errors import StartError
from runtime.providers.local.files import obtain
from runtime.providers.local.memory import Layout, choose_layout, read_shape
from runtime.providers.local.protocol import (
    LoadFailed,
    LoadRequest,
    Ready,
    Report,
    decode_order,
    encode_report,
)

_TINY_BYTES = 500_000_000


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line:
        return
    order = decode_order(line)
    watchdog = threading.Thread(target=_end_with_parent)
    watchdog.start()
    key = secrets.token_urlsafe(32)
    try:
        model, path = obtain(order, _report)
        os.dup2(1, 2)  # the terminal was for the progress bar only
        layout = choose_layout(read_shape(path), path.stat().st_size, order.window)
        server = _serve(path, order, layout, key)
    except StartError as error:
        _report(LoadFailed(str(error)))
    except Exception as error:
        _report(LoadFailed(f"The local model could not be prepared: {error!r}."))
    else:
        _report(Ready(model, str(path), server.listening_address, key, layout.window, layout.slots))
    watchdog.join()


def _end_with_parent() -> None:
    # However the daemon ends, the system closes its end of this pipe.
    while os.read(0, 1024):
        pass
    os._exit(0)


def _report(report: Report) -> None:
    os.write(1, encode_report(report))


def _serve(path: Path, order: LoadRequest, layout: Layout, key: str) -> Any:
    import xllamacpp  # only now, because importing it may already log

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # errors
    params.n_parallel = layout.slots
    params.n_ctx = layout.slots * layout.window  # it is divided among the slots
    if layout.eight_bit:
        params.cache_type_k = params.cache_type_v = xllamacpp.ggml_type.GGML_TYPE_Q8_0
    # The slots advance together, a batch at a time, so a large one holds up the other slot.
    params.n_batch = params.n_ubatch = 64
    params.cache_ram_mib = layout.prompt_cache_mib  # 8 GiB by default
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = order.threads or _default_threads()
    sampling = params.sampling
    sampling.temp, sampling.top_p, sampling.top_k = 0.7, 0.8, 20
    if path.stat().st_size < _TINY_BYTES:
        # Tiny models fall into loops. Larger ones are spared the penalties, which would keep them
        # from copying a file name or a passage exactly.
        sampling.penalty_repeat, sampling.penalty_freq, sampling.penalty_last_n = 1.0, 0.2, 64
        sampling.dry_multiplier, sampling.dry_allowed_length = 0.8, 4
        sampling.dry_penalty_last_n = 512
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise StartError(
            f"Cannot load {path}. If it is damaged, delete or replace it; if memory is short, "
            "lower context_window."
        ) from None


def _default_threads() -> int:
    # llama.cpp's threads wait for each other by spinning, so one too many slows them all.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores // 2, 8))


if __name__ == "__main__":
    main()
