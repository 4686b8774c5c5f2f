"""The embedding model's process. It ends when its standard input closes.

Each line that it reads is `[number, text]`, and is answered by `[number, vector]`. If the model
cannot be loaded, the one line written is a string with the reason.
"""

import json
import os
import sys
from pathlib import Path

FILES = "tokenizer.json", "onnx/model.onnx"
MOST_TOKENS = 256


class OnnxModel:
    """A sentence-transformers model in ONNX form, whose vector is the mean of its tokens'."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary, weights = (_obtain(name, file) for file in FILES)
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for the chats
        self._session = onnxruntime.InferenceSession(weights, options)

    def embed(self, text: str) -> list[float]:
        tokens = self._tokenizer.encode(text)
        known = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        return [round(x, 5) for x in self._session.run(None, inputs)[0][0].mean(axis=0).tolist()]


def _obtain(model: str, file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (folder := Path(model).expanduser()).is_dir():
        return str((folder / file).resolve(strict=True))
    # The copy on disk comes first: it needs no network, and a newer one would not fit old vectors.
    cached = try_to_load_from_cache(model, file)
    return cached if isinstance(cached, str) else hf_hub_download(model, file)


def main(name: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a library prints is no answer

    def answer(value: object) -> None:
        print(json.dumps(value), file=answers)

    try:
        model = OnnxModel(name)
    except ImportError:
        answer("the embeddings extra is not installed; install longthread[embeddings]")
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        answer(f"{name} did not load; it needs {' and '.join(FILES)} ({cause})")
    else:
        for number, text in map(json.loads, sys.stdin):
            answer([number, model.embed(text)])


if __name__ == "__main__":
    main(sys.argv[1])
