"""Commands on the whole transcript: search it, take it away, erase it."""

import zlib
from functools import partial

from bot import texts
from bot.commands.base import CommandCall
from bot.commands.link import forget_and_unlink
from bot.commands.questions import Question, split_tag
from bot.texts import erasures, links
from bot.texts.questions import ANSWERED
from channels.base import MAX_FILE_BYTES
from runtime.chats.member_erasure import erase_member
from runtime.exchange import export_lines
from runtime.messages import File, Outbound

HITS = 5
_GZIP = 31  # zlib's way to ask for that container


async def search(call: CommandCall) -> str:
    if not call.words:
        return texts.SEARCH_USAGE
    chat = await call.session.chat()
    # A direct chat's setup takes up a /tz that was sent elsewhere only at its next turn.
    zone = (
        chat.setup.zone if call.message.in_group else chat.caller(call.message.sender, False).zone
    )
    return texts.hits(await chat.transcript.search(call.words, HITS), zone)


async def export(call: CommandCall) -> str | Outbound:
    """Send the export as a plain file if that fits the size limit, else gzipped."""
    chat = await call.session.chat()
    if chat.is_empty and not (await chat.services.store.archive.snapshot(chat.id)).past.count:
        return texts.NOTHING_TO_EXPORT
    plain, packed, packer = bytearray(), bytearray(), zlib.compressobj(wbits=_GZIP)
    async for line in export_lines(chat.services.store.archive, chat.id):
        if len(plain) <= MAX_FILE_BYTES:
            plain += line
        packed += packer.compress(line)
        if len(packed) > MAX_FILE_BYTES:
            break
    packed += packer.flush()
    name = f"{chat.id.replace(':', '_')}.jsonl"
    for file in (File(name, bytes(plain)), File(f"{name}.gz", bytes(packed))):
        if len(file.data) <= MAX_FILE_BYTES:
            return Outbound(chat.id, str(texts.EXPORTED), file=file)
    return texts.too_large_to_export(chat.id)


async def forget(call: CommandCall) -> str | Outbound | None:
    """The command stays in the inbox until its reply, so after a crash it is run again."""
    words = split_tag(call.words)[0].lower().split()
    if is_own := words[:1] == ["me"]:
        del words[0]
    if is_own and call.message.in_group:  # a direct chat has nobody else's words
        return await _forget_member(call, words)
    asked = Question(call, "forget")
    if words in (["cancel"], ["no"]):
        return texts.NOT_FORGOTTEN if await asked.answer() else ANSWERED
    if not call.may_act_for_all:
        return texts.admins_only("forget", call.message.sender)
    if words not in (["confirm"], ["yes"]):
        is_linked = call.app.services.links.others(call.session.id)
        question = f"{texts.CONFIRM_FORGET}" + (f"\n\n{links.COPIES_STAY}" if is_linked else "")
        return Outbound(call.session.id, question, buttons=await asked.ask(texts.FORGET_CHOICES))
    if not await asked.answer():
        return ANSWERED
    await call.session.edit(partial(forget_and_unlink, call), done=None)
    await call.app.erasures.finish(call.message)
    return None


async def _forget_member(call: CommandCall, words: list[str]) -> str | Outbound | None:
    message, asked = call.message, Question(call, f"forget {call.message.sender}")
    if words[:1] not in (["confirm"], ["yes"], ["cancel"], ["no"]):
        choices = await asked.ask(erasures.member_choices(message.sender))
        question = str(erasures.CONFIRM_MEMBER)
        return Outbound(message.session_id, question, buttons=choices, reply_to=message.ref)
    if words[1:] not in ([], [message.sender.lower()]):
        return erasures.NOT_YOUR_BUTTON
    if not await asked.answer():
        return ANSWERED
    if words[0] in ("cancel", "no"):
        return texts.NOT_FORGOTTEN
    lost_summary = await erase_member(call.session, message)
    await call.app.inbox.reread(message.session_id)
    await call.app.erasures.finish(message, member=message.sender)
    call.app.erasures.reindex(message.session_id)
    if lost_summary:
        await call.session.summarise_gap()
    return None
