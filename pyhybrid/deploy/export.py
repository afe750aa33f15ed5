"""One file with all that a prediction needs: encoders, statistics and weights."""

import copy
import io
import json
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import torch
from torch import Tensor, nn

from pyhybrid.data.fields import field
from pyhybrid.deploy import torchscript
from pyhybrid.deploy.description import (
    DESCRIPTION_FILE,
    FORMAT_VERSION,
    describe,
    input_fields,
    molecules_only,
)
from pyhybrid.deploy.domain import category_names
from pyhybrid.deploy.evaluation import Evaluation
from pyhybrid.deploy.hydrogens import LACKS_HYDROGENS, STRIPPED, StrippedHydrogens
from pyhybrid.deploy.package import package_records
from pyhybrid.deploy.tracing import blank_batch, scriptable, trace
from pyhybrid.files import atomic_path
from pyhybrid.nn import Model
from pyhybrid.nn.committee import Committee
from pyhybrid.nn.derivatives import leave_inference_mode, normal_copies, restore_modes
from pyhybrid.nn.geometry import edge_vectors


class Exported(nn.Module):
    """Maps a batch with edges in any order to float64 predictions by target.

    They are [G] or [N], with a second axis for forces, stress and the probabilities of classes.
    """

    fields: list[str]
    real_fields: list[str]
    edge_fields: list[str]
    graph_targets: list[str]
    atom_targets: list[str]
    node_columns: list[str]
    edge_columns: list[str]

    def __init__(self, committee: Committee) -> None:
        super().__init__()
        self.committee, model = committee, committee.models[0]
        self.node_features, self.edge_features = model.node_features, model.edge_embedding.features
        self.with_forces = None
        if model.profile.differentiated:
            self.with_forces = scriptable(trace(Evaluation(committee), blank_batch(model.profile)))
        self.format_version = FORMAT_VERSION
        self.cutoff = model.profile.cutoff or 0.0
        self.fields = input_fields(model)
        self.real_fields = [name for name in self.fields if "float" in field(name).dtype]
        self.edge_fields = [n for n in [*self.fields[2:], "shifts"] if field(n).level == "edge"]
        self.stripped = StrippedHydrogens() if model.profile.explicit_hydrogens else None
        self.stripped_message, self.stripped_key = STRIPPED, LACKS_HYDROGENS
        self.needs_cell = model.derivatives is not None and model.derivatives.stress
        self.graph_targets = [target.name for target in model.profile.graph_targets]
        self.atom_targets = [target.name for target in model.profile.atom_targets]
        self.node_columns, self.edge_columns = category_names(model)
        self.molecules_only = molecules_only(model)

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        if self.with_forces is None:
            return self._predict(inputs)
        else:
            # Once a function uses autograd, TorchScript saves tensors for it even in the checks.
            recording, inference = leave_inference_mode()
            torch.set_grad_enabled(recording)
            outputs = self._predict(normal_copies(inputs))
            outputs = {name: values.detach() for name, values in outputs.items()}
            restore_modes(recording, inference)
            return outputs

    @torch.jit.export
    def evaluate(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """An `Evaluation`, for the C++ API, which checks and sorts the batch itself."""
        results = self.committee(batch) if self.with_forces is None else self.with_forces(batch)
        if self.stripped is not None:  # noqa: SIM102
            if "without_hydrogen" in batch:
                results[self.stripped_key] = self.stripped(batch)
        return results

    def _predict(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = self._checked(inputs)
        edges = batch["edge_index"][1].argsort(stable=True)
        if self.cutoff > 0:  # a simulation's neighbour list may reach further
            lengths = torch.linalg.vector_norm(edge_vectors(batch), dim=1)
            if not bool((lengths > 0).all()):
                raise ValueError("two atoms are at the same place, or a coordinate is NaN")
            edges = edges[lengths[edges] < self.cutoff]
        batch["edge_index"] = batch["edge_index"][:, edges]
        for name in self.edge_fields:
            if name in batch:
                batch[name] = batch[name][edges]
        if self.stripped is not None:  # noqa: SIM102 (TorchScript needs this test alone)
            if bool(self.stripped(batch).any()):
                raise ValueError(self.stripped_message)
        return self.committee(batch)

    def _checked(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        batch: dict[str, Tensor] = {}
        for name in self.fields:
            if name not in inputs:
                raise ValueError(f"the input '{name}' is missing")
            batch[name] = inputs[name].double() if name in self.real_fields else inputs[name].long()
            if name != "positions" and not bool(batch[name].isfinite().all()):
                raise ValueError(f"the input '{name}' has a value that is not finite")
        if "shifts" in inputs and self.cutoff > 0:
            if self.molecules_only and bool(inputs["shifts"].any()):
                raise ValueError(
                    "the input is periodic, and the encoders were trained on molecules"
                )
            batch["shifts"] = inputs["shifts"].double()
            if self.needs_cell:
                if "cell" not in inputs:
                    raise ValueError("the input 'cell' is missing")
                batch["cell"] = inputs["cell"].double().reshape(-1, 3, 3)

        ptr, edge_index = batch["ptr"], batch["edge_index"]
        nodes = batch["numbers"].size(0)
        if int(ptr[0]) != 0 or int(ptr[-1]) != nodes or bool((ptr.diff() < 0).any()):
            raise ValueError("ptr must rise from 0 to the number of atoms")
        if edge_index.size(0) != 2 or bool(((edge_index < 0) | (edge_index >= nodes)).any()):
            raise ValueError("edge_index must be [2, edges], and hold numbers of atoms from 0")
        graphs = torch.bucketize(edge_index.contiguous(), ptr, right=True)
        if not torch.equal(graphs[0], graphs[1]):
            raise ValueError("an edge joins two graphs")
        if not torch.equal(edge_index[0].bincount(), edge_index[1].bincount()):
            raise ValueError("edge_index must list each pair in both directions")
        _refuse_unknown(self.node_features.unknown(batch), self.node_columns)
        _refuse_unknown(self.edge_features.unknown(batch), self.edge_columns)
        return batch


def _refuse_unknown(unknown: Tensor, columns: list[str]) -> None:
    if unknown.size(0) > 0:
        name, code = columns[int(unknown[0, 1])], int(unknown[0, 2])
        raise ValueError(f"{name} = {code} was not seen in training")


def export_model(model: Model | Committee, path: Path) -> None:
    """As an AOTInductor package if `path` ends in .pt2, and otherwise as TorchScript."""
    committee = copy.deepcopy(Committee.of(model)).eval().requires_grad_(False)
    records = (package_records if path.suffix.lower() == ".pt2" else _script_records)(committee)
    with atomic_path(path) as scratch, ZipFile(scratch, "w") as archive:
        for name, content in records.items():
            archive.writestr(ZipInfo(name), content)


def _script_records(committee: Committee) -> dict[str, bytes]:
    script = torchscript.script(Exported(committee))
    saved = script.save_to_buffer(_extra_files={DESCRIPTION_FILE: json.dumps(describe(committee))})
    # Torch's debug records would carry this machine's paths to whoever gets the file.
    with ZipFile(io.BytesIO(saved)) as archive:
        return {n: archive.read(n) for n in archive.namelist() if not n.endswith(".debug_pkl")}
