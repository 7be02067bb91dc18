"""Quantizes a timm model. Usage: classifier.py NAME FOLDER, with a subfolder for each class."""

import sys

import timm
import torch
import torchvision

import qopt

name, folder = sys.argv[1:]
module = timm.create_model(name, pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
loader = torch.utils.data.DataLoader(torchvision.datasets.ImageFolder(folder, transform), 8)

model = qopt.quantize(module, loader)
print(model.summary)

photos, _ = next(iter(loader))
(logits,) = qopt.Session(model).run(None, {"x": photos})
print("int8: ", logits.argmax(1).tolist())
print("float:", module(photos).argmax(1).tolist())
