"""The threads of a running kiosk: the selling loop, and the workers that carry out its effects and feed it events.

- `supervisor.Supervisor`, `Job`: runs every thread, retries it, and raises an alert when it keeps failing.
- `loop.SellingLoop`: the one thread that owns the selling state.
- `checkout.Checkout`: records a sale and prints its label.
- `inference.InferenceWorker`, `ModelUpdater`: recognise a frame; keep the recogniser up to date.
- `catalog_watcher.CatalogWatcher`: brings edits and new prices to the loop.
- `monitors`: calls for staff, and alerts for the clock, the devices and damaged files.
- `housekeeping`: nightly backups, disk space and memory.
- `hub_sync.start_hub_sync`: the jobs that talk to the hub.
"""
