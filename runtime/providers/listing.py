"""Asking a server which models it has."""

from runtime.providers.anthropic import API_VERSION
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Endpoint

_PATIENCE = 10.0


async def list_models(keys: ProviderSettings) -> list[str]:
    """Their names, in the server's order. Empty if it does not say."""
    path, headers = "/models", {"Authorization": f"Bearer {keys.credential}"}
    if keys.kind == "anthropic":
        path = "/v1/models?limit=1000"
        headers = {"x-api-key": keys.credential or "", "anthropic-version": API_VERSION}
    endpoint = Endpoint(keys.address, headers if keys.credential else {}, None, proxy=keys.proxy)
    try:
        listing = await endpoint.look_up(path, _PATIENCE)
    finally:
        await endpoint.close()
    match listing:
        case {"data": list(models)}:
            names = (model.get("id") for model in models if isinstance(model, dict))
            # Gemini lists "models/gemini-…", and is called without the prefix.
            prefix = "models/" if keys.preset == "gemini" else ""
            return [name.removeprefix(prefix) for name in names if isinstance(name, str) and name]
    return []
