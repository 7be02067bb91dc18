"""Downloads Piper's voices, and cuts one in two where its vocoder starts."""

from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download  # type: ignore[import-not-found, unused-ignore]

REPOSITORY = "rhasspy/piper-voices"
LATENT = "latent"


def download(voice: str) -> Path:
    """The model of a voice such as en_US-john-medium, with its settings beside it."""
    locale, speaker, quality = voice.split("-")
    name = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{voice}.onnx"
    hf_hub_download(REPOSITORY, f"{name}.json")
    return Path(hf_hub_download(REPOSITORY, name))


def halves(voice: str) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """The part from phonemes to latent frames, and the vocoder."""
    model = onnx.load(download(voice))
    graph = model.graph
    first = next(node for node in graph.node if "dec.conv_pre.weight" in node.input)
    (weight,) = (each for each in graph.initializer if each.name == first.input[1])
    producer = next(node for node in graph.node if first.input[0] in node.output)
    producer.output[0] = first.input[0] = LATENT
    shape = ["batch", weight.dims[1], "frames"]
    graph.value_info.append(
        onnx.helper.make_tensor_value_info(LATENT, onnx.TensorProto.FLOAT, shape)
    )
    extractor = onnx.utils.Extractor(model)
    return (
        extractor.extract_model([value.name for value in graph.input], [LATENT]),
        extractor.extract_model([LATENT], [value.name for value in graph.output]),
    )
