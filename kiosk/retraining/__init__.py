"""A store's side of training: its photos, the run, the model versions that come of it, and their reports.

- `run`: `retrain` trains a version, and puts it live if it passes the gate. Only this module needs torch.
- `dataset` and `label_files`: collect the photos and their labels. `unlabelled` collects those of sales.
- `export_dataset`: `export_photos` packs the photos for another PC to train on.
- `status`: `read_status` and `request_stop`, for following a training from another process.
- `versions`: `list_versions`, `find_version`, `use_version`, `import_version`, `export_version` and `prune_versions`.
- `summary`: `summarise_training` puts a training's results into words for staff.
- `report`: the same as an HTML page, and the chart of the training curve.
"""
