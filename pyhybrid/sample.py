"""The bundled QM9 sample, and the small run on it that `train` does when it is given no data."""

from pathlib import Path

SAMPLE_PATH = Path(__file__).parent / "data" / "qm9_sample.extxyz.gz"
SAMPLE_DATA = {"data": str(SAMPLE_PATH), "targets": "g298", "training.epochs": 20}
SAMPLE_SETTINGS = {
    **SAMPLE_DATA,
    "model.scheme": 4,
    "model.layers": 3,
    "model.hidden": 32,
    "training.batch_size": 32,
}
