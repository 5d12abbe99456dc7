"""Write the seeds of the .tosa fuzzer into a folder: the project's own test models."""

import dataclasses
import sys
import zipfile
from pathlib import Path

import draft_models
import small_models
import tosart


def loosened(graph):
    """With dynamic results, a change to an input's shape or to an attribute needs no second change to match it."""
    for tensor in graph.main.tensors:
        info = tensor.info
        if (
            tensor.data is None
            and info.shape
            and info.type != "shape"
            and info.name not in graph.main.inputs
            and not tensor.is_variable
        ):
            tensor.info = dataclasses.replace(info, shape=(-1,) * len(info.shape))
    return graph


def parts(path):
    """For each output, a model with only what that needs: a change to a small model leaves it valid more often."""
    model = tosart.load(path)
    for output in model.outputs:
        graph = model.graph()
        main, needed, operators = graph.main, {output.name}, []
        for operator in reversed(main.operators):
            if needed & set(operator.outputs):
                needed |= {*operator.inputs, *operator.outputs}
                operators.append(operator)
        main.operators, main.outputs, graph.version = operators, [output.name], None
        main.inputs = [name for name in main.inputs if name in needed]
        main.tensors = [tensor for tensor in main.tensors if tensor.info.name in needed]
        yield tosart.build(loosened(graph)).to_bytes()


folder = Path(sys.argv[1])
with zipfile.ZipFile(Path(__file__).parent.parent / "formats" / "old_releases.zip") as archive:
    archive.extractall(folder)
for make in (
    small_models.chain,
    small_models.accumulator,
    small_models.custom,
    small_models.count_down,
    small_models.grouped,
):
    (folder / f"{make.__name__}.tosa").write_bytes(make())
for make in draft_models.ALL:
    (folder / f"draft-{make.__name__}.tosa").write_bytes(make()[0])
for path in [*folder.glob("0.90.0-*.tosa"), *folder.glob("draft-*.tosa")]:
    for index, data in enumerate(parts(path)):
        (folder / f"part-{index}-{path.name}").write_bytes(data)
