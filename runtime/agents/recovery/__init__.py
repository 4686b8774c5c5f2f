"""Getting an answer from a model that refuses a request, however the error is worded.

Recovery first tries plainer forms of the request (`forms`), then smaller views of the history
(`runtime.context.cuts`). A form is remembered for the whole provider only if its error asks for
that form or a probe with no chat text confirms the need, so no chat can degrade the provider for
the others. A smaller view counts as the fix only if the whole view is refused again afterwards.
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
    """The result of `Recovery.complete`."""

    completion: Completion
    cut: Cut | None = None  # the smaller view that was answered, if the whole was not


class Declined(ProviderError):
    """The model began an answer, and stopped it on grounds of safety or policy."""

    def __init__(self, answer: Completion) -> None:
        super().__init__(Fault.REJECTED, "the model declined to go on", policy=True)
        self.answer = answer


def _cuts_named(name: str, smaller: Smaller) -> list[Candidate]:
    return [(cut, sent) for cut, sent in smaller() if cut.name == name] if name else []


def _plainest_probe(request: Request) -> Request:
    return probes.harmless(replace(request, form=request.form | forms.OPTIONS | forms.UNUSUAL))


def _is_unexplained(result: Completion | ProviderError) -> bool:
    """Whether it is a refusal that names neither a policy nor a form that would pass."""
    if isinstance(result, Completion):
        return False
    return result.fault is Fault.REJECTED and not (result.policy or result.cure)


class Recovery:
    """The search for a request that one model accepts, during one turn or one summary attempt.

    It holds the form and the cut that have worked and the requests that were refused, so that the
    search resumes where it was after an outage. `ModelCaller`, `Summariser` and `doctor` use it.
    """

    def __init__(
        self,
        model: Model,
        payer: Payer,
        *,
        caller_keeps_cuts: bool = True,
        probe_at_once: bool = False,
    ) -> None:
        """`caller_keeps_cuts`: the caller adopts an accepted cut, so later calls need not redo it.

        `probe_at_once`: the caller does not retry, so the first ambiguous error is already probed
        to see whether it is a refusal.
        """
        self.probe_at_once = probe_at_once
        self.before_call: Callable[[], None] | None = None
        self._model = model
        self._payer = payer
        self._caller_keeps_cuts = caller_keeps_cuts
        self._form = USUAL  # simplifications for this turn, on top of the provider's
        self._cut_name = ""  # an accepted cut that the caller has not adopted
        self._withheld_results = False
        self._refused: dict[Hashable, ProviderError] = {}
        self._refusals = 0
        self._ambiguous_errors = AmbiguousErrors(model)
        self._final_refusal: ProviderError | None = None
        # With a fallback, no one turn fails often enough to probe, so an earlier turn's counts.
        self._suspected = bool(model.health and model.health.suspects(model.name))

    async def complete(
        self, request: Request, smaller: Smaller = tuple, *, suspect_earlier_turns: bool = False
    ) -> Answered:
        """Send the request, and then plainer forms and the `smaller` views until one is answered.

        Raises `ProviderError` if none is, and also for a reported overflow, which the caller
        handles. `suspect_earlier_turns`: a policy refusal may be about an earlier turn, not the
        newest.
        """
        if self._final_refusal:
            raise self._final_refusal
        try:
            return await self._search(request, smaller, suspect_earlier_turns)
        except ProviderError as error:
            await self._report(error, request)
            raise

    async def _report(self, error: ProviderError, request: Request) -> None:
        """Tell the provider's health of a failure that may be the provider's own."""
        if not (health := self._model.health) or error.policy or error.garbled:
            return
        if error.fault in (Fault.UNAVAILABLE, Fault.DENIED):
            certain = self._ambiguous_errors.is_outage or error.status in (401, 402)
        elif error.fault is Fault.REJECTED and error.status:  # as for a model that does not exist
            worth_a_probe = self._suspected or error.status == 404
            certain = worth_a_probe and not await self.accepts(_plainest_probe(request))
        else:
            return
        await health.failed(self._model.name, error, certain=certain)

    async def _search(
        self, request: Request, smaller: Smaller, suspect_earlier_turns: bool
    ) -> Answered:
        request = self._with_form(request)
        for cut, sent in _cuts_named(self._cut_name, smaller):
            if answer := await self.try_once(sent):
                return Answered(answer, cut)
        result = await self._try(request)
        # The model may have fetched the refused tool results again.
        if self._withheld_results and _is_unexplained(result):
            likeliest = _cuts_named(NEWEST_RESULTS, smaller)
            if found := await self._try_cuts(request, likeliest, forms.ORDER):
                return found
        if isinstance(result, ProviderError):
            result = await self._try_plainer_forms(request, result)
        if isinstance(result, Completion):
            return Answered(result)
        if result.fault is not Fault.REJECTED:
            raise result
        found = None
        if not result.policy:
            found = await self._try_smaller_views(request, list(smaller()))
        elif suspect_earlier_turns and await self._refuses(probes.past_alone(request)):
            found = await self._try_cuts(request, smaller(), forms.ORDER, policy=True)
        # A filter refused; if the model itself declined, that is final.
        elif result.status is not None:
            found = await self._try_cuts(request, _cuts_named(UNASKED, smaller), USUAL, policy=True)
        if found is None:
            self._final_refusal = result
            raise result
        return found

    async def try_once(self, request: Request) -> Completion | None:
        """Send the request in the form that has worked so far. None if it is refused."""
        result = await self._try(self._with_form(request))
        return result if isinstance(result, Completion) else None

    async def accepts(self, probe: Request) -> bool:
        result = await self._probe(self._with_form(probe))
        return isinstance(result, Completion) or result.fault is Fault.EMPTY

    def _with_form(self, request: Request, more: Form = USUAL) -> Request:
        """The request with every simplification that is known to be needed, and `more`."""
        own = self._model.form_for(self._payer.session_id)
        return replace(request, form=request.form | own | self._form | more)

    async def _try_plainer_forms(
        self, request: Request, first: ProviderError
    ) -> Completion | ProviderError:
        """Add one simplification after another. Returns the answer, or the most telling refusal.

        A simplification that an error asks for (its `cure`) comes before the next one of `forms`.
        """
        result: Completion | ProviderError = first
        steps, requested = forms.simplifications(request), USUAL
        while isinstance(result, ProviderError) and not result.policy:
            before, cure = request, result.cure - request.form
            if not cure and result.fault is not Fault.REJECTED:
                self._form |= request.form
                return result
            step = cure or next((s for s in steps if not s <= request.form), USUAL)
            if not step:
                self._form |= requested
                return first
            requested |= cure
            request = replace(request, form=request.form | step)
            result = await self._try(request)
            if isinstance(result, Completion):
                await self._learn_form(before, requested, USUAL if cure else step)
        return result

    async def _learn_form(self, refused: Request, requested: Form, step: Form) -> None:
        """Remember the forms that errors `requested`, and the last `step` if a probe confirms it.

        Only the last step is known to be needed. If earlier ones are too, later calls find them.
        """
        if Plain.NO_REASONING in step:  # reasoning is opaque, so no blanked probe can test it
            if await self._refuses(replace(refused, on_text=None)):
                self._model.refuses_reasoning_of.add(self._payer.session_id)
            step = USUAL
        elif step and not await self._refuses(probes.blanked(refused)):
            self._form |= refused.form | step
            step = USUAL
        await self._model.learn(form=requested | step)

    async def _try_smaller_views(
        self, request: Request, candidates: Sequence[Candidate]
    ) -> Answered | None:
        # A cut can break the alternation of roles.
        if found := await self._try_cuts(request, candidates, forms.ORDER):
            return found
        # The form and the content may both be at fault. That is unlikely once the model has
        # answered anything, so then only the smallest view is tried in the plainest form.
        again = candidates[-1:] if self._model.largest_accepted else candidates
        plainest = forms.ORDER.union(*forms.simplifications(request)) - forms.UNUSUAL
        return await self._try_cuts(request, again, plainest)

    async def _try_cuts(
        self, whole: Request, candidates: Iterable[Candidate], form: Form, *, policy: bool = False
    ) -> Answered | None:
        """Send each smaller view in `form` until one is answered.

        `policy`: the `whole` request was refused on grounds of policy, so it is not sent again.
        """
        for cut, sent in candidates:
            result = await self._try(self._with_form(sent, form))
            if isinstance(result, Completion):
                self._form |= form
                if not policy and (answer := await self._resend_refused(self._with_form(whole))):
                    return Answered(answer)
                log.warning("%s: %s answered a smaller view: %s", *self._chat_and_model, cut.name)
                self._withheld_results |= cut.name == NEWEST_RESULTS
                self._cut_name = "" if self._caller_keeps_cuts else cut.name
                if not policy and any(isinstance(event, HistoryTrimmed) for event in cut.events):
                    scale = calibrate(result.usage.input_tokens, sent.tokens)
                    refused = self._with_form(whole)
                    await windows.note_cured_by_trim(self._model, refused, scale, self._probe)
                return Answered(result, cut)
            if result.policy and not policy:
                raise result
        return None

    async def _resend_refused(self, refused: Request) -> Completion | None:
        """Confirm a refusal: the provider may have been refusing everything until just now."""
        if self._refusals >= MOST_REFUSALS:
            return None
        result = await self._probe(replace(refused, on_text=None))
        if isinstance(result, Completion):
            self._refused.clear()
            return result
        self._refusals += 1
        return None

    @property
    def _chat_and_model(self) -> tuple[str, str]:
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
            self._final_refusal = ProviderError(Fault.REJECTED, "too many refusals", policy=policy)
            raise self._final_refusal
        result = await self._call(request)
        if isinstance(result, Completion):
            self._ambiguous_errors.note_answer()
            await windows.note_answer(self._model, request, result, self._probe)
        elif result.fault is not Fault.OVERFLOW or result.cure - request.form:
            log.warning("%s: %s refused a request: %s", *self._chat_and_model, result)
            self._refused[key] = result
            self._refusals += 1
        return result

    async def _call(self, request: Request) -> Completion | ProviderError:
        """Send the request, again after one garbled answer or to test an ambiguous error."""
        garbled = False

        async def harmless_passes() -> bool:
            result = await self._probe(_plainest_probe(request))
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
                    if error.status is None and not error.policy:  # the request was never sent
                        raise
                    return error
                else:
                    at_once, self._suspected = self.probe_at_once or self._suspected, False
                    verdict = await self._ambiguous_errors.judge(
                        error, harmless_passes, probe_at_once=at_once
                    )
                    if verdict is Verdict.REFUSAL:
                        return ProviderError(
                            Fault.REJECTED, str(error), status=error.status, summary=error.summary
                        )
                    if verdict is Verdict.AS_REPORTED:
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
