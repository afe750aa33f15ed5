"""The data sets that `--data` takes by name: `qm9` downloads it, and `qm9:FOLDER` never does."""

from pathlib import Path
from typing import Any, Literal, NamedTuple


class Published(NamedTuple):
    downloads: dict[str, str]  # URLs, by the name that each file is saved under.
    files: tuple[str, ...]  # What is read, in those archives or beside them: patterns, less ".gz".
    kind: Literal["molecules", "structures", "graphs"]
    eigenvectors: int
    target: str | None = None  # By default, all of its assays.
    more: dict[str, Any] = {}  # noqa: RUF012

    @property
    def settings(self) -> dict[str, Any]:
        """The defaults of a run on it."""
        return {"targets": self.target or (), "model.eigenvectors": self.eigenvectors, **self.more}


def _under(folder: str, *names: str) -> dict[str, str]:
    return {name: f"{folder}/{name}" for name in names}


_ZINC = {"molecules.zip": "https://www.dropbox.com/s/feo9qle74kg48gy/molecules.zip?dl=1"}
_ZINC_PICKLES = ("train.pickle", "val.pickle", "test.pickle")
_ZINC_INDICES = ("train.index", "val.index", "test.index")
_GITHUB = "https://raw.githubusercontent.com"
_BENCHMARK = f"{_GITHUB}/graphdeeplearning/benchmarking-gnns/master/data/molecules"
_TMQM = ("tmQM_X1.xyz.gz", "tmQM_X2.xyz.gz", "tmQM_X3.xyz.gz", "tmQM_y.csv")
_OGB = "http://snap.stanford.edu/ogb/data/graphproppred"
_OGB_SPLITS = ("train.csv", "valid.csv", "test.csv")
_OGB_FILES = ("num-*-list.csv", "edge.csv", "*-feat.csv", "graph-label.csv", *_OGB_SPLITS)

DATASETS = {
    "qm9": Published(
        _under("https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/molnet_publish", "qm9.zip")
        | {"uncharacterized.txt": "https://ndownloader.figshare.com/files/3195404"},
        ("gdb9.sdf", "gdb9.sdf.csv", "uncharacterized.txt"),
        "structures",
        eigenvectors=2,
        target="g298",
    ),
    "zinc": Published(_ZINC, _ZINC_PICKLES, "molecules", eigenvectors=5, target="penalized_logp"),
    "zinc12k": Published(
        _ZINC | _under(_BENCHMARK, *_ZINC_INDICES),
        _ZINC_PICKLES + _ZINC_INDICES,
        "molecules",
        eigenvectors=5,
        target="penalized_logp",
    ),
    "tmqm": Published(
        _under(f"{_GITHUB}/uiocompcat/tmQM/master/tmQM", *_TMQM),
        tuple(name.removesuffix(".gz") for name in _TMQM),
        "structures",
        eigenvectors=6,
        target="Dispersion_E",
        more={"input.extra": "q"},
    ),
    "niaid": Published(
        _under("https://zenodo.org/records/13891643/files", "ARCMOF_20241004.tar.gz"),
        ("*.cif",),
        "structures",
        eigenvectors=6,
        target="partial_charge",
    ),
    "pcqm4mv2": Published(
        _under("https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC", "pcqm4m-v2.zip"),
        ("data.csv", "split_dict.pt"),
        "molecules",
        eigenvectors=4,
        target="homolumogap",
        more={"input.validation_fraction": 0.02},
    ),
    "ogbg-ppa": Published(
        _under(_OGB, "ogbg_ppi_medium.zip"), _OGB_FILES, "graphs", eigenvectors=5, target="class"
    ),
    "ogbg-molpcba": Published(
        _under(f"{_OGB}/csv_mol_download", "pcba.zip"),
        (*_OGB_FILES, "mol.csv"),
        "molecules",
        eigenvectors=5,
    ),
}


class Named(NamedTuple):
    name: str
    folder: Path | None


def named(data: str | Path) -> Named | None:
    """A path that exists is not a name, unless it is a run's folder, as after `--out qm9`."""
    name, _, folder = str(data).partition(":")
    if name.lower() not in DATASETS:
        return None
    if Path(data).exists() and not Path(data, "config.yaml").exists():
        return None
    return Named(name.lower(), Path(folder).expanduser() if folder else None)


def absolute(data: Path) -> str:
    """What names the same data from any working folder."""
    if not (found := named(data)):
        return str(data.absolute())
    return f"{found.name}:{found.folder.absolute()}" if found.folder else found.name
