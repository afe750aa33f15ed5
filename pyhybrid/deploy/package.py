"""An AOTInductor package: the model as machine code, for this torch and this kind of processor."""

import json
import logging
import tempfile
import warnings
from pathlib import Path
from zipfile import ZipFile

import torch

from pyhybrid.data import Batch
from pyhybrid.deploy.description import DESCRIPTION_FILE, describe
from pyhybrid.deploy.evaluation import Evaluation
from pyhybrid.deploy.hydrogens import LACKS_HYDROGENS, StrippedHydrogens
from pyhybrid.deploy.tracing import ATOMS, EDGES, blank_batch, trace
from pyhybrid.errors import InputError
from pyhybrid.log import log, silenced
from pyhybrid.nn.committee import Committee

# Inductor's settings, some of which the older versions of torch lack.
_OPTIONS = {
    "cpp.dynamic_threads": True,
    "cpp.march": "",  # so that the code needs no more than the stated `cpu_capability`
    "aot_inductor.enable_line_tables": False,
    "aot_inductor.precompile_headers": False,  # They would stay in /tmp, and take 270 MB.
}


def package_records(committee: Committee) -> dict[str, bytes]:
    """The files of the archive, by name."""
    log.info("Compiling the model, which takes about a minute")
    evaluation, stripped = Evaluation(committee), StrippedHydrogens(shortcut=False)

    def evaluate(batch: Batch) -> Batch:
        results = evaluation(batch)
        if committee.profile.explicit_hydrogens:
            results[LACKS_HYDROGENS] = stripped(batch)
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
            records = {n: archive.read(n) for n in archive.namelist() if not n.endswith(".cpp")}
    description = json.dumps(describe(committee) | {"package": package})
    return records | {f"model/extra/{DESCRIPTION_FILE}": description.encode()}


def _compile(module: torch.fx.GraphModule, batch: Batch, path: Path) -> None:
    from torch._inductor import aoti_compile_and_package, config, exc
    from torch._inductor.runtime.cache_dir_utils import temporary_cache_dir

    shapes = {
        name: {
            axis: torch.export.Dim.DYNAMIC for axis, n in enumerate(x.shape) if n in (ATOMS, EDGES)
        }
        for name, x in batch.items()
    }
    program = torch.export.export(module, (batch,), dynamic_shapes=(shapes,))
    options = {key: value for key, value in _OPTIONS.items() if key in config.get_config_copy()}
    try:
        with (
            temporary_cache_dir(str(path.parent)),
            warnings.catch_warnings(action="ignore", category=FutureWarning),  # torch's, to itself
            silenced(True, logging.getLogger("torch.utils.cpp_extension")),  # on a missing GPU
        ):
            aoti_compile_and_package(program, package_path=str(path), inductor_configs=options)
    except exc.InductorError as error:
        if isinstance(error.inner_exception, exc.InvalidCxxCompiler):
            raise InputError("a .pt2 export needs a C++ compiler; set CXX to one") from None
        raise
