"""One run of `longthread migrate`."""

import asyncio
from contextlib import ExitStack, nullcontext
from pathlib import Path

from bot.app.data import has_database, opened_store
from bot.config.document import ConfigFile, editing
from bot.config.settings import Settings
from bot.migration.configuring import plan_files, plan_settings, write_file
from bot.migration.old_bot import OldBot
from bot.migration.report import Report
from bot.migration.storing import StoreMove
from runtime.errors import StartError
from runtime.store.lock import DAEMON, exclusive, has_leader, make_private


def move(old: OldBot, config: Path, now: float, *, dry_run: bool) -> Report:
    """Nothing is written before the whole plan is known to load, and each step can be repeated.

    Raises `ConfigError`, `StartError` and `OSError`.
    """
    report = Report()
    _refuse_inside(old, config)
    if config.exists() and not config.is_file():
        raise StartError(f"{config} is not a file. Name one with --config.")
    if not dry_run:
        config.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = ConfigFile(config) if dry_run else stack.enter_context(editing(config))
        before = file.text()
        settings = plan_settings(old, file, report)
        files = [*plan_files(old, config.parent, report)]
        for path in (settings.data_dir, *(path for path, _ in files)):
            _refuse_inside(old, path)
        if not dry_run:
            # A daemon would not see the new notes, and would write over them.
            stack.enter_context(exclusive(settings.data_dir, DAEMON))
            if (url := settings.store.url) and asyncio.run(has_leader(url.get_secret_value())):
                raise StartError("A daemon is using the PostgreSQL database. Stop them all first.")
            for path, content in files:
                write_file(path, content)
            if file.text() != before:
                make_private(config.resolve())  # it now holds keys
                file.save()
        asyncio.run(_store(old, settings, report, now, dry_run))
    return report


async def _store(
    old: OldBot, settings: Settings, report: Report, now: float, dry_run: bool
) -> None:
    is_needed = not dry_run or has_database(settings)
    async with opened_store(settings, read_only=dry_run) if is_needed else nullcontext() as store:
        await StoreMove(old, settings, report, now, store, None if dry_run else store).run()


def _refuse_inside(old: OldBot, path: Path) -> None:
    for folder in old.folders:
        if path.resolve().is_relative_to(folder.resolve()):
            raise StartError(
                f"{path} lies in {old.name}'s folder {folder}, which is never changed. "
                "Choose another --config or data_dir."
            )
