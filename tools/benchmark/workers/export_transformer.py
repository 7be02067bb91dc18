"""Exports a pretrained `transformers` model from huggingface.co to ONNX."""

import torch
import transformers  # type: ignore[import-not-found, unused-ignore]

from . import onnx_export, sentences

LOADERS = {
    "classify-image": "AutoModelForImageClassification",
    "classify-text": "AutoModelForSequenceClassification",
    "embed-text": "AutoModel",
}


class Head(torch.nn.Module):  # type: ignore[misc]
    """Takes the inputs by position, and returns the logits or the pooled embedding alone."""

    def __init__(self, model: torch.nn.Module, names: list[str], embed: bool) -> None:
        super().__init__()
        self.model, self.names, self.embed = model, names, embed

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        inputs = dict(zip(self.names, tensors, strict=True))
        outputs = self.model(**inputs)
        if not self.embed:
            return outputs.logits
        # As sentence-transformers pools: the mean of the real tokens, at unit length.
        mask = inputs["attention_mask"].unsqueeze(-1).float()
        mean = (outputs.last_hidden_state * mask).sum(1) / mask.sum(1).clamp(min=1e-9)
        return torch.nn.functional.normalize(mean, dim=1)


def main() -> None:
    parser = onnx_export.parser(__doc__)
    parser.add_argument("--task", choices=LOADERS, required=True)
    parser.add_argument("--tokens", type=int, help="pin text to batch 1 and this length")
    options = parser.parse_args()

    # The default attention exports with guards against NaN, which the peers' fusions trip over.
    loader = getattr(transformers, LOADERS[options.task])
    model = loader.from_pretrained(options.source, attn_implementation="eager")
    symbols: tuple[str, ...] = ()
    if options.task == "classify-image":
        names, size = ["pixel_values"], model.config.image_size
        inputs = {"image": torch.zeros(1, model.config.num_channels, size, size)}
    else:
        # A tracer would fix a dimension of 1, and drop a mask that hides nothing.
        symbols = () if options.tokens else ("batch", "length")
        texts = ["an example"] * (2 if symbols else 1)
        tokens = sentences.tokenize(options.source, texts, options.tokens or 16)
        inputs = {name: torch.from_numpy(array) for name, array in tokens.items()}
        names = list(inputs)
    embed = options.task == "embed-text"
    # Not "embedding": the dynamo exporter gives that name to a tensor of its own.
    output = "pooled" if embed else "logits"
    onnx_export.write(Head(model, names, embed), inputs, output, options, symbols)


if __name__ == "__main__":
    main()
