"""An AOTInductor package: the model as machine code, for this torch and this kind of processor."""

import json
import tempfile
import warnings
from pathlib import Path
from zipfile import ZipFile

import torch

from pyhybrid.data import Batch
from pyhybrid.deploy.description import DESCRIPTION_FILE, describe
from pyhybrid.deploy.evaluation import Evaluation
from pyhybrid.deploy.hydrogens import StrippedHydrogens
from pyhybrid.deploy.tracing import ATOMS, EDGES, blank_batch, trace
from pyhybrid.errors import InputError
from pyhybrid.nn.committee import Committee


def package_records(committee: Committee) -> dict[str, bytes]:
    """The files of the archive, by name."""
    evaluation, stripped = Evaluation(committee), StrippedHydrogens(shortcut=False)

    def evaluate(batch: Batch) -> Batch:
        results = evaluation(batch)
        if committee.profile.explicit_hydrogens:
            results["@lacks_hydrogens"] = stripped(batch)
        return results

    batch = blank_batch(committee.profile)
    module = trace(evaluate, batch)
    (output,) = module.graph.find_nodes(op="output")
    package = {
        "torch_version": ".".join(torch.__version__.split(".")[:2]),
        "cpu_capability": torch.backends.cpu.get_cpu_capability(),
        "arguments": list(batch),
        "results": list(output.args[0]),
    }
    with tempfile.TemporaryDirectory() as folder:
        _compile(module, batch, path := Path(folder, "model.pt2"))
        with ZipFile(path) as archive:
            # The generated source would carry this machine's paths to whoever gets the file.
            records = {n: archive.read(n) for n in archive.namelist() if not n.endswith(".cpp")}
    description = json.dumps(describe(committee) | {"package": package})
    return records | {f"model/extra/{DESCRIPTION_FILE}": description.encode()}


def _compile(module: torch.fx.GraphModule, batch: Batch, path: Path) -> None:
    from torch._inductor import aoti_compile_and_package, config, exc

    shapes = {
        name: {
            axis: torch.export.Dim.DYNAMIC for axis, n in enumerate(x.shape) if n in (ATOMS, EDGES)
        }
        for name, x in batch.items()
    }
    program = torch.export.export(module, (batch,), dynamic_shapes=(shapes,))
    options: dict[str, object] = {"cpp.dynamic_threads": True}
    if hasattr(config.cpp, "march"):  # so that it needs no more than the stated `cpu_capability`
        options["cpp.march"] = ""
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch's, to itself
            aoti_compile_and_package(program, package_path=str(path), inductor_configs=options)
    except exc.InductorError as error:
        if isinstance(error.inner_exception, exc.InvalidCxxCompiler):
            raise InputError("a .pt2 export needs a C++ compiler; set CXX to one") from None
        raise
