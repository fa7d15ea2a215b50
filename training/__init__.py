"""Fine-tunes the backbone and trains the heads, with torch. It knows `models`, and nothing of a store.

Start at `trainer.Trainer`, which runs one training from photos to the files of a model version. The kiosk uses:

- `config`: `TrainConfig` and `Layers`, the options.
- `data.dataset`: `TrainJob` and its photos, the input.
- `progress` and `errors`: what a training reports.
- `trainer`: `Trainer`, and `run_worker` for the other processes under torchrun.
- `distributed`: `DistributedEnv` and `init_distributed`.

Only the last two need torch.
"""
