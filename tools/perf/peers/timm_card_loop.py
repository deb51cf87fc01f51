"""timm's network and prefetching loader in a compiled loop, for where its train.py is not at hand."""

import sys

import timm
import timm.data
import torch
from stopwatch import Stopwatch

if __name__ == "__main__":
    folder, name, device, half = sys.argv[1:5]
    batch, skipped, steps, workers = map(int, sys.argv[5:])
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    network = timm.create_model(name, num_classes=2).to(device, memory_format=torch.channels_last)
    kind = torch.optim.AdamW if "vit" in name else torch.optim.SGD
    optimizer = kind(network.parameters(), 1e-4, fused=True, **({} if "vit" in name else {"momentum": 0.9}))
    scaler, compiled = torch.amp.GradScaler(device, enabled=half == "float16"), torch.compile(network)
    crops = {"input_size": (3, 224, 224), "color_jitter": 0, "interpolation": "bilinear", "is_training": True}
    dataset, watch = timm.data.ImageDataset(folder), Stopwatch(batch, skipped, steps)
    loader = timm.data.create_loader(
        dataset, batch_size=batch, num_workers=workers, pin_memory=True, device=torch.device(device), **crops
    )
    for images, labels in loader:
        with torch.autocast(device, getattr(torch, half)):
            loss = torch.nn.functional.cross_entropy(
                compiled(images.contiguous(memory_format=torch.channels_last)), labels
            )
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if watch.step_done(loss.item):
            break
