"""Prometheus metrics. Counting is a dict's increment; the library loads at the first scrape."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from runtime.events import Occurrence, TurnFinished

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_TOKENS = ("input", "output", "cache_read", "cache_write")
_FAMILIES = {  # each with its one label, which is never a chat or a person
    "turns_total": ("outcome", "Turns of chats, by how they ended."),
    "tokens_total": ("kind", "Tokens of those turns. Input includes what was cached."),
    "cache_turns_total": ("result", "Turns that read from the prompt cache, and that did not."),
    "events_total": ("type", "Events: trims, prunes, compactions and the rest."),
    "channel_up": ("channel", "Whether a channel is connected."),
    "provider_up": ("provider", "0 from a provider's failure until its next answer."),
    "mcp_server_up": ("server", "Whether an MCP server is connected."),
    "store_up": ("store", "Whether the store can be written."),
    "queue_depth": ("queue", "Messages that wait to be answered, sent, or taken in."),
    "spent_today": ("unit", "Today's tokens, known cost and calls with no known price."),
}
Readings = Mapping[str, Mapping[str, float]]


class Metrics:
    """Counts the events that `Gateway` passes on, and renders /metrics."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = {
            name: Counter() for name in _FAMILIES if name.endswith("_total")
        }

    def count(self, item: Occurrence) -> None:
        event, counts = item.event, self._counts
        counts["events_total"][event.type] += 1
        if isinstance(event, TurnFinished):
            counts["turns_total"][event.outcome] += 1
            for kind in _TOKENS:
                counts["tokens_total"][kind] += getattr(event, f"{kind}_tokens")
            if event.input_tokens:
                counts["cache_turns_total"]["hit" if event.cache_read_tokens else "miss"] += 1

    def render(self, gauges: Readings) -> bytes:
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        registry = CollectorRegistry()
        registry.register(_Collector({**self._counts, **gauges}))
        ProcessCollector(registry=registry)
        return generate_latest(registry)


class _Collector:
    """Hands one scrape's readings to prometheus_client."""

    def __init__(self, readings: Readings) -> None:
        self._readings = readings

    def collect(self) -> "list[Metric]":
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        families: list[Metric] = []
        for name, values in self._readings.items():
            label, description = _FAMILIES[name]
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families.append(family := kind(f"longthread_{name}", description, labels=[label]))
            for key, value in values.items():
                family.add_metric([str(key)], value)
        return families
