"""A store in the making, in a hidden folder beside it. It outlives a killed job."""

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from pyhybrid.data.labels import LabelFacts
from pyhybrid.data.manifest import LabelSummary, Manifest, Shard, check_shards, write_manifest
from pyhybrid.data.shards import StoredBlock, write_shard
from pyhybrid.errors import InputError
from pyhybrid.files import PARTIAL, flush, locked, write_atomically


@dataclasses.dataclass(frozen=True)
class Receipt:
    """Of a block that is safely on disk: what the manifest and the other blocks need of it."""

    shard: Shard
    labels: LabelFacts
    graphs: int
    periodic: bool
    local: bool  # The argument of `EncodersFor`.
    first_error: str


class Draft:
    def __init__(self, store: Path) -> None:
        self.store, self._folder = store, store.with_name(PARTIAL + store.name)
        self._content, self._receipts = self._folder / "store", self._folder / "receipts"
        self._failure = self._folder / "failed"

    @contextlib.contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Waits for any other job on it. Blocks from a job with the same `key` are kept."""
        with locked(self._folder, wait=True):
            stamp = self._folder / f"key-{key}"
            if not stamp.exists():
                for entry in self._folder.iterdir():
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
                stamp.touch()
            self._failure.unlink(missing_ok=True)
            self._receipts.mkdir(exist_ok=True)
            resumable = False
            try:
                yield
            except BaseException as error:
                resumable = not isinstance(error, InputError) and any(self._receipts.glob("*.json"))
                raise
            finally:
                if not resumable:
                    shutil.rmtree(self._folder, ignore_errors=True)

    def add(self, number: int, block: StoredBlock) -> Shard:
        """The first shard is the store's own folder, so ADIOS2's tools open a small store whole."""
        path = f"shards/{number}.bp" if number else "."
        scratch, folder = self._folder / f"{number}.bp", self._content / path
        shutil.rmtree(scratch, ignore_errors=True)
        checksums = write_shard(scratch, block)
        folder.mkdir(parents=True, exist_ok=True)
        for name in checksums:
            flush((scratch / name).replace(folder / name))
        scratch.rmdir()
        flush(folder)
        return Shard(path, 1, checksums)

    def confirm(self, number: int, receipt: Receipt) -> None:
        write_atomically(self._receipts / f"{number}.json", json.dumps(dataclasses.asdict(receipt)))

    def receipt(self, number: int) -> Receipt | None:
        """None unless that block is on disk, whole."""
        try:
            content = json.loads((self._receipts / f"{number}.json").read_bytes())
            check_shards(self._content, [shard := Shard(**content["shard"])])
        except (FileNotFoundError, ValueError):
            return None
        facts = content["labels"]
        facts["summaries"] = {name: LabelSummary(**x) for name, x in facts["summaries"].items()}
        return Receipt(**content | {"shard": shard, "labels": LabelFacts(**facts)})

    def fail(self) -> None:
        """Tells the other ranks, which need not finish their share first."""
        with contextlib.suppress(OSError):
            self._failure.touch()

    @property
    def failed(self) -> bool:
        return self._failure.exists()

    def publish(self, manifest: Manifest) -> None:
        write_manifest(self._content, manifest)
        for folder in (*self._content.glob("shards"), self._content):
            flush(folder)
        if self.store.exists():
            shutil.rmtree(self._folder / "replaced", ignore_errors=True)
            self.store.rename(self._folder / "replaced")
        self._content.rename(self.store)
