"""An untrained timm model whose activations have the scale of a trained one's."""

import timm
import torch

IMAGES = 16
# Trained residual branches are small corrections. At full size they amplify any noise.
RESIDUAL_GAIN = 0.3


def _norms(module: torch.nn.Module) -> list[torch.nn.BatchNorm2d]:
    return [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]


def _pink_noise(channels: int, height: int, width: int) -> torch.Tensor:
    """Images with a photo's 1/f spectrum, and colours that mostly move together."""
    white = torch.randn(IMAGES, 1, height, width) + torch.randn(IMAGES, channels, height, width) / 2
    frequency = torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))
    images = torch.fft.irfft2(torch.fft.rfft2(white) / frequency.clamp(min=0.2 / width))
    return images / images.std()


def create(architecture: str) -> torch.nn.Module:
    torch.manual_seed(0)
    model = timm.create_model(architecture)
    with torch.no_grad():
        for norm in _norms(model):
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.normal_(0.5, 0.5)
            norm.momentum = 1.0
        for block in model.modules():
            if getattr(block, "has_skip", False):
                _norms(block)[-1].weight.mul_(RESIDUAL_GAIN)
        # With the default statistics, activations would fade to nothing layer by layer.
        model.train()(_pink_noise(*model.pretrained_cfg["input_size"]))
    return model
