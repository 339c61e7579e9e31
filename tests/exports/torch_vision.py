"""Architectures from torchvision and timm with seeded random weights, through both of PyTorch's exporters."""

from functools import partial

import numpy as np
from saving import export_torch, save_calls

# name: (the picture's side, whether batch and size are dynamic, options for the model)
TORCHVISION = {
    "shufflenet_v2_x0_5": (64, True, {}),
    "squeezenet1_1": (80, True, {}),
    "mobilenet_v3_small": (64, True, {}),
    "mnasnet0_5": (64, False, {}),
    "regnet_y_400mf": (64, False, {}),
    "googlenet": (64, False, {"aux_logits": False, "init_weights": False}),
    "densenet121": (64, False, {}),
    "swin_v2_t": (64, False, {}),
    "lraspp_mobilenet_v3_large": (96, True, {"weights_backbone": None}),
    "deeplabv3_mobilenet_v3_large": (96, False, {"weights_backbone": None}),
}
TIMM = {
    "convnextv2_atto": (64, True, {}),
    "mobilevit_xxs": (64, False, {}),
    "tf_efficientnet_lite0": (65, False, {}),
    "ghostnetv2_100": (64, False, {}),
    "resnest14d": (64, False, {}),
    "poolformer_s12": (64, False, {}),
    "edgenext_xx_small": (64, False, {}),
    "efficientvit_b0": (64, False, {}),
    "pvt_v2_b0": (64, True, {}),
    "levit_128s": (112, False, {"img_size": 112}),
    "test_nfnet": (64, False, {}),
    "test_vit3": (64, False, {"img_size": 64}),
    "test_byobnet": (64, True, {}),
    "coat_lite_tiny": (64, False, {"img_size": 64}),
}


def create(name, options):
    if name in TIMM:
        import timm

        return timm.create_model(name, **options)
    import torchvision

    return torchvision.models.get_model(name, **options)


def export_vision(folder, create_model, side, *, dynamic, dynamo):
    import torch

    from ulna_bench.build_onnx import imitate_training, pictures

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = create_model()
    with torch.no_grad():
        imitate_training(model, rng, side)
    example = pictures(rng, 2 if dynamic else 1, side)
    axes = {"x": {0: "batch", 2: "height", 3: "width"}} if dynamic else None
    export_torch(folder, model, {"x": example}, dynamo=dynamo, axes=axes)
    others = [[pictures(rng, 3, side + 32)[:, :, :side]]] if dynamic else []
    save_calls(folder, [example], *others)


def detector(folder):
    """A whole two-stage detector with masks: its proposals, RoiAlign and suppression have sizes that depend on data."""
    import torch
    from torchvision.models.detection import MaskRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    from ulna_bench.build_onnx import imitate_training, pictures

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d)
    with torch.no_grad():
        imitate_training(backbone, rng, 96)
    model = MaskRCNN(backbone, 4, min_size=96, max_size=128, rpn_post_nms_top_n_test=20, box_detections_per_img=5)
    example = pictures(rng, 1, 112) / 2 + 0.5
    export_torch(folder, model, {"x": example}, dynamo=False)
    save_calls(folder, [example])


EXPORTS = {
    f"{exporter}-{name}": partial(
        export_vision,
        create_model=partial(create, name, options),
        side=side,
        dynamic=dynamic,
        dynamo=exporter == "dynamo",
    )
    for exporter in ("script", "dynamo")
    for name, (side, dynamic, options) in (TORCHVISION | TIMM).items()
} | {"script-mask_rcnn": detector}
