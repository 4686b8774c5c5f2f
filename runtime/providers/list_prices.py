"""What a provider without `prices` costs: nothing, the vendor's list price, or an unknown sum.

The list prices are those of the `genai-prices` package, in US dollars. Its updater is never
started, so nothing is fetched. It is imported on first need, which takes a tenth of a second.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from runtime.providers.prices import Prices
from runtime.providers.settings import ProviderSettings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo as Listing

# The prices of a call, by its time and its input tokens: vendors charge by the hour and by size.
Tariff = Callable[[float, int], Prices]

# These cannot be self-hosted, so behind any proxy or router the maker's price is the best guess.
_CLOSED_MODEL = r"claude-|gpt-\d|o\d|gemini-|grok-"
# Ollama passes such a model's calls on to its paid service.
_CLOUD_MODEL = r".*[:-]cloud"


def is_free(keys: ProviderSettings, *, self_hosted: bool = False) -> bool:
    """`self_hosted` is what the server turned out to be, for a table with no preset."""
    ours = keys.kind == "local" or keys.is_self_hosted or (self_hosted and not keys.is_hosted)
    return ours and not re.fullmatch(_CLOUD_MODEL, keys.model or "")


def find_tariff(keys: ProviderSettings, *, self_hosted: bool = False) -> Tariff | None:
    """None if the price is unknown."""
    prices = keys.full_prices
    if prices is None and is_free(keys, self_hosted=self_hosted):
        prices = Prices(input=0, output=0)
    if prices:
        return lambda _time, _tokens: prices
    listing = _listing(keys)
    return partial(_prices, listing, keys.cache_ttl == "1h") if listing else None


def listed_window(keys: ProviderSettings) -> int | None:
    listing = None if is_free(keys) else _listing(keys)
    return listing.context_window if listing else None


def _listing(keys: ProviderSettings) -> "Listing | None":
    model = (keys.model or "").lower().removeprefix("models/")  # as Gemini lists them
    addresses = (keys.address, keys.server.base_url if keys.server else "")
    places: list[tuple[str, str | None]] = [(model, a) for a in addresses if a.startswith("https:")]
    if re.match(_CLOSED_MODEL, plain := model.rpartition("/")[2]):
        places.append((plain, None))
    for name, address in places:
        from genai_prices.data_snapshot import get_snapshot

        with suppress(LookupError):
            _, listing = get_snapshot().find_provider_model(name, None, None, address)
            # An entry with no price for tokens is a free model, or one that is billed otherwise.
            today = listing.get_prices(datetime.now(UTC))
            if "input_mtok" in vars(today) or model.endswith(":free"):
                return listing
    return None


def _prices(listing: "Listing", long_cache: bool, time: float, input_tokens: int) -> Prices:
    from genai_prices.types import calc_unit_price

    listed = vars(listing.get_prices(datetime.fromtimestamp(time, UTC)))

    def price(*names: str) -> float:
        """The first of these that is listed, in the tier that the input falls into."""
        found = next((listed[name] for name in names if listed.get(name) is not None), None)
        return float(calc_unit_price(found, 1, input_tokens, 1))

    long_write = ["cache_write_1h_mtok"] if long_cache else []
    return Prices(
        input=price("input_mtok"),
        output=price("output_mtok"),
        cache_read=price("cache_read_mtok", "input_mtok"),
        cache_write=price(*long_write, "cache_write_mtok", "input_mtok"),
    )
