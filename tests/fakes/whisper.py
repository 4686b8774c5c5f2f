"""OpenAI's real Whisper weights in the form that faster-whisper loads, made without torch."""

import hashlib
import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")


def download(repository="openai/whisper-tiny"):
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    return {
        name: Path(try_to_load_from_cache(repository, name) or hf_hub_download(repository, name))
        for name in FILES
    }


@asynccontextmanager
async def hub(repository, folder):
    """The address of a model hub on loopback that has this folder as its one repository."""
    commit, files = "1" * 40, list(Path(folder).iterdir())

    async def info(request):
        siblings = [{"rfilename": file.name} for file in files]
        return web.json_response({"id": repository, "sha": commit, "siblings": siblings})

    async def tree(request):
        return web.json_response(
            [
                {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": oid(file)}
                for file in files
            ]
        )

    def oid(file):
        return hashlib.sha1(file.name.encode()).hexdigest()

    async def resolve(request):
        file = next(file for file in files if file.name == request.match_info["name"])
        headers = {"X-Repo-Commit": commit, "ETag": oid(file)}
        return web.Response(body=file.read_bytes(), headers=headers)

    app = web.Application()
    app.router.add_get(f"/api/models/{repository}/revision/main", info)
    app.router.add_get(f"/api/models/{repository}/tree/{commit}", tree)
    app.router.add_get(f"/{repository}/resolve/{commit}/{{name}}", resolve)
    await (runner := web.AppRunner(app)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def convert(files, folder):
    import numpy as np
    from ctranslate2.specs import WhisperSpec

    config, generation, tokenizer = (json.loads(files[name].read_bytes()) for name in FILES[:3])
    raw = files["model.safetensors"].read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    index, body = json.loads(raw[8:start]), memoryview(raw)[start:]

    def tensor(name):
        entry = index[f"model.{name}"]
        assert entry["dtype"] == "F32"
        values = np.frombuffer(body[slice(*entry["data_offsets"])], "<f4")
        return values.reshape(entry["shape"]).copy()  # quantising works in place

    def linear(target, *names):
        """CTranslate2 stacks projections that share an input. Whisper's keys have no bias."""
        weights = [tensor(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(weight), "f4") if name.endswith("k_proj") else tensor(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        target.weight, target.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(target, name):
        target.gamma, target.beta = tensor(f"{name}.weight"), tensor(f"{name}.bias")

    def attention(target, name, *groups):
        norm(target.layer_norm, f"{name}_layer_norm")
        for part, group in zip(target.linear, [*groups, ["out"]], strict=True):
            linear(part, *(f"{name}.{projection}_proj" for projection in group))

    sides, sizes = ("encoder", "decoder"), ("layers", "attention_heads")
    spec = WhisperSpec(*(config[f"{side}_{size}"] for side in sides for size in sizes))
    for side in sides:
        stack = getattr(spec, side)
        stack.position_encodings.encodings = tensor(f"{side}.embed_positions.weight")
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            at = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{at}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{at}.encoder_attn", "q", "kv")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = tensor("decoder.embed_tokens.weight")
    spec.decoder.projection.weight = tensor("decoder.embed_tokens.weight")

    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    spec.register_vocabulary(sorted(ids, key=ids.get))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
    shutil.copy(files["tokenizer.json"], folder)
