"""Pretrained networks as feature extractors, for the benchmarks to compare with.

The weights come from Hugging Face, by name. ResNet-18 runs in plain PyTorch, with its
batch norms folded into the convolutions and its channels last, which is its quickest
form on a CPU. DINOv2 runs in bfloat16. Both see an image at 224x224 pixels.
"""

from functools import cache

import numpy as np
from PIL import Image

SIDE = 224
IMAGENET_MEAN = np.float32([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.float32([0.229, 0.224, 0.225])


def as_batch(image, resize=True):
    """Turn a grey or RGB uint8 image into the (1, 3, h, w) input of a network."""
    import torch

    torch.set_num_threads(1)
    picture = Image.fromarray(image).convert("RGB")
    if resize:
        picture = picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    pixels = (
        np.asarray(picture) / np.float32(255) - IMAGENET_MEAN
    ) / IMAGENET_DEVIATION
    return torch.from_numpy(pixels[None]).permute(0, 3, 1, 2)


@cache
def resnet18_convolutions():
    """Return each convolution's weight and bias by name, with its batch norm in it."""
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    state = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    convolutions = {}
    for key, weight in state.items():
        if weight.ndim == 4:
            name = key.removesuffix(".weight")
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            gain = (
                state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
            )
            folded = weight * gain[:, None, None, None]
            convolutions[name] = (
                folded.contiguous(memory_format=torch.channels_last),
                state[f"{norm}.bias"] - gain * state[f"{norm}.running_mean"],
            )
    return convolutions


def resnet18_layers(batch):
    """Yield the outputs of the four layers."""
    from torch.nn.functional import conv2d, max_pool2d

    def convolve(x, name, stride=1):
        weight, bias = resnet18_convolutions()[name]
        return conv2d(x, weight, bias, stride, padding=weight.shape[-1] // 2)

    x = max_pool2d(convolve(batch, "conv1", 2).relu_(), 3, 2, padding=1)
    for layer in (1, 2, 3, 4):
        for block in (0, 1):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and not block else 1
            shortcut = x if stride == 1 else convolve(x, f"{name}.downsample.0", stride)
            x = convolve(x, f"{name}.conv1", stride).relu_()
            x = convolve(x, f"{name}.conv2").add_(shortcut).relu_()
        yield x


def resnet18(image):
    """Return the 512 means of the last layer."""
    *_, last = resnet18_layers(as_batch(image))
    return last.mean(dim=(0, 2, 3)).numpy()


@cache
def dinov2_model():
    import torch
    from transformers import AutoModel

    return AutoModel.from_pretrained("facebook/dinov2-small", dtype=torch.bfloat16)


def dinov2_small(image):
    """Return the 384 values of the class token."""
    import torch

    with torch.inference_mode():
        output = dinov2_model()(as_batch(image).bfloat16())
    return output.pooler_output[0].float().numpy()


NETWORKS = {"ResNet-18": resnet18, "DINOv2-small": dinov2_small}


def network_rows(describe, images):
    return np.array([describe(image) for image in images])
