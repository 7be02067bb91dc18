"""Exports a timm model from huggingface.co to ONNX."""

import timm
import torch

from . import onnx_export, seeded_weights


def main() -> None:
    parser = onnx_export.parser(__doc__)
    parser.add_argument("--or-seeded", metavar="ARCHITECTURE", help="if the download fails")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--symbolic", action="store_true", help="in batch, height and width")
    options = parser.parse_args()

    try:
        model = timm.create_model(f"hf_hub:{options.source}", pretrained=True)
    except OSError:
        if not options.or_seeded:
            raise
        model = seeded_weights.create(options.or_seeded)
        options.output.with_suffix(".seeded").touch()
    image = torch.zeros(options.batch, *model.pretrained_cfg["input_size"])
    symbols = ("batch", "", "height", "width") if options.symbolic else ()
    onnx_export.write(model, {"image": image}, "logits", options, symbols)


if __name__ == "__main__":
    main()
