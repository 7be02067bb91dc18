"""Exports a pretrained `transformers` encoder from huggingface.co to ONNX."""

import torch
import transformers  # type: ignore[import-not-found, unused-ignore]

from . import onnx_export

# By model type: the class that loads it, and its input.
KINDS = {
    "t5": ("T5EncoderModel", "input_ids"),
    "whisper": ("WhisperModel", "input_features"),
    "wav2vec2": ("Wav2Vec2ForCTC", "input_values"),
    "dinov2": ("Dinov2Model", "image"),
}


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.model(*tensors)[0]


def pin_positions(model: torch.nn.Module, height: int, width: int) -> None:
    """Resizes DINOv2's position embeddings once, in place of in every run."""
    config, embeddings = model.config, model.embeddings
    count = 1 + (height // config.patch_size) * (width // config.patch_size)
    tokens = torch.zeros(1, count, config.hidden_size)
    positions = embeddings.interpolate_pos_encoding(tokens, height, width).detach()
    embeddings.interpolate_pos_encoding = lambda *_: positions


def main() -> None:
    parser = onnx_export.parser(__doc__)
    parser.add_argument("--shape", type=int, nargs="+", required=True)
    parser.add_argument("--symbolic", action="store_true", help="in batch and length")
    options = parser.parse_args()

    kind = transformers.AutoConfig.from_pretrained(options.source).model_type
    loader, name = KINDS[kind]
    model = getattr(transformers, loader).from_pretrained(
        options.source, attn_implementation="eager"
    )
    inputs = {name: torch.zeros(options.shape)}
    if kind == "dinov2":
        pin_positions(model, *options.shape[2:])
    if kind == "t5":
        # A tracer would drop a mask that hides nothing.
        mask = torch.ones(options.shape, dtype=torch.int64)
        mask[:, -1] = 0
        inputs = {name: mask.clone(), "attention_mask": mask}
    encoder = FirstOutput(model.encoder if kind == "whisper" else model)
    output = "logits" if kind == "wav2vec2" else "states"
    symbols = ("batch", "length") if options.symbolic else ()
    onnx_export.write(encoder, inputs, output, options, symbols)


if __name__ == "__main__":
    main()
