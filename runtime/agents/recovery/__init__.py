"""One way to get an answer from a model that refuses a request, whatever its words.

First the request is made plainer, then the view smaller. A provider is taught only what a probe
with nobody's words in it confirms, so no chat can degrade it for the others. A smaller view counts
as the cure only if the whole one is refused again afterwards.
"""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from runtime.agents.model import Model
from runtime.agents.recovery import forms, probes, windows
from runtime.agents.recovery.ambiguous import AmbiguousErrors, Verdict
from runtime.context.cuts import NEWEST_RESULTS, UNASKED, Cut
from runtime.events import HistoryTrimmed
from runtime.providers.base import Completion, Fault, ProviderError, Request
from runtime.providers.form import USUAL, Form, Plain
from runtime.store.ledger import Payer
from runtime.tokens import calibrate

log = logging.getLogger(__name__)

MOST_REFUSALS = 40  # per model, in one turn or one attempt at a summary

Candidate = tuple[Cut, Request]
Smaller = Callable[[], Iterable[Candidate]]


@dataclass(frozen=True, slots=True)
class Answered:
    completion: Completion
    cut: Cut | None = None  # the smaller view that it took


class Declined(ProviderError):
    """The model began an answer, and stopped it on grounds of safety or policy."""

    def __init__(self, answer: Completion) -> None:
        super().__init__(Fault.REJECTED, "the model declined to go on", policy=True)
        self.answer = answer


def _named(name: str, smaller: Smaller) -> list[Candidate]:
    return [(cut, sent) for cut, sent in smaller() if cut.name == name] if name else []


def _is_unexplained(result: Completion | ProviderError) -> bool:
    if isinstance(result, Completion):
        return False
    return result.fault is Fault.REJECTED and not (result.policy or result.cure)


class Recovery:
    """For one model during one turn. After an outage it goes on from where it was."""

    def __init__(
        self, model: Model, payer: Payer, *, cuts_last: bool = True, eager: bool = False
    ) -> None:
        """`cuts_last`: the caller keeps a cut that was the cure, so it need not be made again.

        `eager`: the caller does not retry, so one failure is enough to look for a refusal in it.
        """
        self.eager = eager
        self.before_call: Callable[[], None] | None = None
        self._model = model
        self._payer = payer
        self._cuts_last = cuts_last
        self._form = USUAL  # beyond the provider's own
        self._cut_name = ""  # of a cure that the caller has not kept
        self._withheld_results = False
        self._refused: dict[Hashable, ProviderError] = {}
        self._refusals = 0
        self._doubt = AmbiguousErrors(model)
        self._given_up: ProviderError | None = None

    async def complete(
        self, request: Request, smaller: Smaller = tuple, *, doubt_past: bool = False
    ) -> Answered:
        """Raises `ProviderError` for a known overflow too, which has cures of its own.

        `doubt_past`: a refusal on grounds of policy may be about an earlier turn.
        """
        if self._given_up:
            raise self._given_up
        request = self._formed(request)
        for cut, sent in _named(self._cut_name, smaller):
            if answer := await self.offer(sent):
                return Answered(answer, cut)
        result = await self._try(request)
        if self._withheld_results and _is_unexplained(result):  # the model may fetch them again
            likeliest = _named(NEWEST_RESULTS, smaller)
            if found := await self._cut(request, likeliest, forms.ORDER):
                return found
        if isinstance(result, ProviderError):
            result = await self._plainer(request, result)
        if isinstance(result, Completion):
            return Answered(result)
        if result.fault is not Fault.REJECTED:
            raise result
        found = None
        if not result.policy:
            found = await self._smaller(request, list(smaller()))
        elif doubt_past and await self._refuses(probes.past_alone(request)):
            found = await self._cut(request, smaller(), forms.ORDER, policy=True)
        elif result.status is not None:  # a filter's word; the model's own is final
            found = await self._cut(request, _named(UNASKED, smaller), USUAL, policy=True)
        if found is None:
            self._given_up = result
            raise result
        return found

    async def offer(self, request: Request) -> Completion | None:
        """One try, in the form that has served so far. None if it is refused."""
        result = await self._try(self._formed(request))
        return result if isinstance(result, Completion) else None

    async def takes(self, probe: Request) -> bool:
        result = await self._probe(self._formed(probe))
        return isinstance(result, Completion) or result.fault is Fault.EMPTY

    def _formed(self, request: Request, more: Form = USUAL) -> Request:
        own = self._model.form_for(self._payer.session_id)
        return replace(request, form=request.form | own | self._form | more)

    async def _plainer(self, request: Request, first: ProviderError) -> Completion | ProviderError:
        """The answer, or the refusal that says the most."""
        result: Completion | ProviderError = first
        rungs, named = forms.rungs(request), USUAL
        while isinstance(result, ProviderError) and not result.policy:
            before, cure = request, result.cure - request.form
            if not cure and result.fault is not Fault.REJECTED:
                self._form |= request.form
                return result
            rung = cure or next((r for r in rungs if not r <= request.form), USUAL)
            if not rung:
                self._form |= named
                return first
            named |= cure
            request = replace(request, form=request.form | rung)
            result = await self._try(request)
            if isinstance(result, Completion):
                await self._learn(before, named, USUAL if cure else rung)
        return result

    async def _learn(self, refused: Request, named: Form, rung: Form) -> None:
        """Only the last rung is known to be needed. If others are too, later calls find them."""
        if Plain.NO_REASONING in rung:  # a probe cannot blank what is opaque
            if await self._refuses(replace(refused, on_text=None)):
                self._model.refuses_reasoning_of.add(self._payer.session_id)
            rung = USUAL
        elif rung and not await self._refuses(probes.blanked(refused)):
            self._form |= refused.form | rung
            rung = USUAL
        await self._model.learn(form=named | rung)

    async def _smaller(self, request: Request, candidates: Sequence[Candidate]) -> Answered | None:
        if found := await self._cut(request, candidates, forms.ORDER):  # a cut can change the order
            return found
        # Shape and content may both be at fault, which is unlikely once the model has answered.
        again = candidates[-1:] if self._model.largest_taken else candidates
        plainest = forms.ORDER.union(*forms.rungs(request)) - forms.UNUSUAL
        return await self._cut(request, again, plainest)

    async def _cut(
        self, whole: Request, candidates: Iterable[Candidate], form: Form, *, policy: bool = False
    ) -> Answered | None:
        """`policy`: `whole` was refused on those grounds, so it is not sent again."""
        for cut, sent in candidates:
            result = await self._try(self._formed(sent, form))
            if isinstance(result, Completion):
                self._form |= form
                if not policy and (answer := await self._once_more(self._formed(whole))):
                    return Answered(answer)
                log.warning("%s: %s answered a smaller view: %s", *self._who, cut.name)
                self._withheld_results |= cut.name == NEWEST_RESULTS
                self._cut_name = "" if self._cuts_last else cut.name
                if not policy and any(isinstance(event, HistoryTrimmed) for event in cut.events):
                    scale = calibrate(result.usage.input_tokens, sent.tokens)
                    refused = self._formed(whole)
                    await windows.note_cured_by_trim(self._model, refused, scale, self._probe)
                return Answered(result, cut)
            if result.policy and not policy:
                raise result
        return None

    async def _once_more(self, refused: Request) -> Completion | None:
        """The provider may have been refusing everything, and have stopped just now."""
        if self._refusals >= MOST_REFUSALS:
            return None
        result = await self._probe(replace(refused, on_text=None))
        if isinstance(result, Completion):
            self._refused.clear()
            return result
        self._refusals += 1
        return None

    @property
    def _who(self) -> tuple[str, str]:
        return self._payer.session_id, self._model.name

    async def _try(self, request: Request) -> Completion | ProviderError:
        """Returns a refusal, and raises any other failure. A refused request is not repeated."""
        messages = tuple(request.history.to_model_messages())
        key = request.form, request.max_output_tokens, request.instruction, messages
        if key in self._refused:
            return self._refused[key]
        if self._refusals >= MOST_REFUSALS:
            last = next(reversed(self._refused.values()), None)
            policy = last is not None and last.policy
            self._given_up = ProviderError(Fault.REJECTED, "too many refusals", policy=policy)
            raise self._given_up
        result = await self._call(request)
        if isinstance(result, Completion):
            self._doubt.note_answer()
            await windows.note_answer(self._model, request, result, self._probe)
        elif result.fault is not Fault.OVERFLOW or result.cure - request.form:
            log.warning("%s: %s refused a request: %s", *self._who, result)
            self._refused[key] = result
            self._refusals += 1
        return result

    async def _call(self, request: Request) -> Completion | ProviderError:
        garbled = False

        async def harmless_passes() -> bool:
            plainest = replace(request, form=request.form | forms.OPTIONS | forms.UNUSUAL)
            result = await self._probe(probes.harmless(plainest))
            return isinstance(result, Completion) or result.fault in (Fault.REJECTED, Fault.EMPTY)

        while True:
            if self.before_call:
                self.before_call()
            try:
                return await self._send(request)
            except ProviderError as error:
                if error.garbled and not garbled:
                    garbled = True
                elif error.fault is Fault.OVERFLOW or error.cure:
                    return error
                elif error.fault is Fault.REJECTED:
                    if error.status is None and not error.policy:  # it never reached the server
                        raise
                    return error
                else:
                    verdict = await self._doubt.judge(error, harmless_passes, eager=self.eager)
                    if verdict is Verdict.REFUSAL:
                        return ProviderError(Fault.REJECTED, str(error), status=error.status)
                    if verdict is Verdict.AS_IT_SAYS:
                        raise

    async def _refuses(self, probe: Request) -> bool:
        result = await self._probe(probe)
        if isinstance(result, Completion):
            return False
        by_server = result.fault is Fault.REJECTED and result.status is not None
        return by_server or result.policy or result.status == 500

    async def _probe(self, probe: Request) -> Completion | ProviderError:
        try:
            return await self._send(probe, probe=True)
        except ProviderError as error:
            return error

    async def _send(self, request: Request, *, probe: bool = False) -> Completion:
        answer = await self._model.complete(request, self._payer, probe=probe)
        if answer.declined:
            raise Declined(answer)
        return answer
