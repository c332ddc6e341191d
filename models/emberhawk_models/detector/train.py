"""The detector's training, through Ultralytics' trainer."""

from typing import Any

import torch
from torch import nn
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import load_checkpoint

from emberhawk_models.detector.dataset import write_dataset
from emberhawk_models.detector.model import build_detector
from emberhawk_models.muon import Muon
from emberhawk_models.run import Run
from emberhawk_models.weights import load_weights, save_weights

BATCH = 24
FINISHED = -1  # the epoch that Ultralytics leaves in a run's last checkpoint


class Trainer(DetectionTrainer):
    def __init__(self, run: Run, **overrides: object) -> None:
        threads = torch.get_num_threads()
        super().__init__(overrides=overrides)
        torch.set_num_threads(threads)  # Ultralytics has just changed it
        self.run = run

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        model = build_detector()
        if weights is not None:
            model.load_state_dict(weights.state_dict())
        elif self.run.init:
            load_weights(model, self.run.init)
        return model.to(memory_format=torch.channels_last)

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        batch = super().preprocess_batch(batch)
        return batch | {"img": batch["img"].contiguous(memory_format=torch.channels_last)}

    def build_optimizer(self, model: nn.Module, *_: object, **__: object) -> Muon:
        return Muon(model, self.args.lr0)

    def save_model(self) -> bool:
        """The best weights so far can be exported while training goes on."""
        saved = bool(DetectionTrainer.save_model(self))
        if saved and self.fitness == self.best_fitness:
            save_weights(load_checkpoint(self.best)[0], self.run.weights)
        return saved


def train_detector(
    run: Run,
    epochs: int,
    size: int,
    lr: float,
    last_lr: float,
    pasted: int,
    hours: float | None = None,
) -> None:
    run.begin(epochs=epochs, size=size, lr=lr, last_lr=last_lr, pasted=pasted, hours=hours)
    last = run.folder / "weights" / "last.pt"
    ended = [FINISHED] if hours else [FINISHED, epochs - 1]
    if last.exists() and load_checkpoint(last)[1]["epoch"] in ended:
        print(f"{run.folder}: all its epochs are done")
        return
    Trainer(
        run,
        model="yolov8n.yaml",
        data=str(write_dataset(run.data, run.folder / "data", pasted, run.seed)),
        save_dir=str(run.folder.resolve()),
        resume=last.exists() and str(last),
        device=run.device,
        seed=run.seed,
        epochs=epochs,
        time=hours,
        imgsz=size,
        batch=BATCH,
        nbs=BATCH,
        lr0=lr,
        lrf=last_lr / lr,
        warmup_epochs=0.2 if run.init else 0.5,
        hsv_s=0.5,
        close_mosaic=2,
        cache="ram",
        amp=False,  # its check downloads a model
        plots=False,
        deterministic=False,
    ).train()
