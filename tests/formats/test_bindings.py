"""Round trips with the Python readers and builders that flatc generates."""

import importlib.util
import json
import struct
import subprocess

import flatbuffers
import numpy as np
import pytest
from flatbuffers.table import Table

# In Arm's schema of 1.0, where an attribute's tag is its operator's number.
ADD, CONST, CUSTOM = 15, 67, 69
INT32 = 5


@pytest.fixture(scope="module")
def bindings(shared):
    def load(name):
        spec = importlib.util.spec_from_file_location(name, shared / "data" / "bindings" / "tosa" / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load("TosaOperator"), load("CustomAttribute")


@pytest.fixture
def built(build, tmp_path):
    """The file that examples/build_model.c writes, and what it prints."""
    printed = subprocess.check_output([build / "build_model", tmp_path / "built.tosa"], text=True)
    return tmp_path / "built.tosa", printed


def children(table, slot):
    field = table.Offset(4 + 2 * slot)
    return [Table(table.Bytes, table.Indirect(table.Vector(field) + 4 * i)) for i in range(table.VectorLen(field))]


def test_the_example_runs_and_reads_its_file(built):
    assert built[1].splitlines() == ["y = 22 0 8415", "bias = CONST", "sum = ADD", "y = Scale"]


def test_flatc_reads_a_model_built_in_c(built, flatc):
    (block,) = flatc(built[0])["regions"][0]["blocks"]
    fields = {"operator_name": "Scale", "domain_name": "example", "implementation_attrs": [2, 0, 255]}
    custom = {"op": "CUSTOM", "attribute_type": "CustomAttribute", "inputs": ["sum"], "outputs": ["y"]}
    assert block["operators"][2] == {**custom, "attribute": fields}
    data = list(np.int32([10, 20, 30]).tobytes())
    assert block["tensors"][1] == {"name": "bias", "shape": [3], "type": "INT32", "data": data}


def test_the_bindings_read_a_model_built_in_c(built, bindings):
    operator_class, attribute_class = bindings[0].TosaOperator, bindings[1].CustomAttribute
    data = built[0].read_bytes()
    assert operator_class.TosaOperatorBufferHasIdentifier(data, 0)
    assert attribute_class.CustomAttributeBufferHasIdentifier(data, 0)
    (region,) = children(Table(data, struct.unpack_from("<I", data)[0]), 1)
    (block,) = children(region, 1)
    found, op = [], operator_class()
    for table in children(block, 1):
        op.Init(data, table.Pos)
        inputs = [op.Inputs(i) for i in range(op.InputsLength())]
        found.append((op.Op(), op.AttributeType(), inputs, [op.Outputs(i) for i in range(op.OutputsLength())]))
    assert found == [
        (CONST, CONST, [], [b"bias"]),
        (ADD, ADD, [b"x", b"bias"], [b"sum"]),
        (CUSTOM, CUSTOM, [b"sum"], [b"y"]),
    ]
    custom = attribute_class()
    custom.Init(data, op.Attribute().Pos)
    assert (custom.OperatorName(), custom.DomainName()) == (b"Scale", b"example")
    assert custom.ImplementationAttrsAsNumpy().tolist() == [2, 0, 255]


class Builder(flatbuffers.Builder):
    """With the tables round an operator, for which there are no bindings."""

    def list_of(self, offsets):
        self.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.PrependUOffsetTRelative(offset)
        return self.EndVector()

    def names(self, *names):
        return self.list_of([self.CreateString(name) for name in names])

    def table(self, offsets, numbers=()):
        self.StartObject(len(offsets) + len(numbers))
        for slot, offset in enumerate(offsets):
            self.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in enumerate(numbers, len(offsets)):
            self.PrependInt32Slot(slot, number, None)
        return self.EndObject()

    def root(self, operator):
        dims = self.CreateNumpyVector(np.int32([2]))
        tensors = self.list_of([self.table([self.CreateString(name), dims], [INT32]) for name in "xy"])
        main = self.CreateString("main")
        block = self.table([main, self.list_of([operator]), tensors, self.names("x"), self.names("y")])
        return self.table([self.table([], [1, 0, 0, 0]), self.list_of([self.table([main, self.list_of([block])])])])


@pytest.mark.parametrize("identifier", [b"TOSA", None])
@pytest.mark.parametrize("finish", [Builder.Finish, Builder.FinishSizePrefixed])
def test_tables_built_by_the_bindings_are_read(bindings, tosart, tmp_path, finish, identifier):
    operator, attribute, b = *bindings, Builder()
    name, domain, data = b.CreateString("Größe"), b.CreateString("org.example"), b.CreateByteVector(b"\0\x07\xff")
    attribute.Start(b)
    attribute.AddOperatorName(b, name)
    attribute.AddDomainName(b, domain)
    attribute.AddImplementationAttrs(b, data)
    fields, inputs, outputs = attribute.End(b), b.names("x", "x"), b.names("y")
    operator.TosaOperatorStart(b)
    operator.TosaOperatorAddOp(b, CUSTOM)
    operator.TosaOperatorAddAttributeType(b, CUSTOM)
    operator.TosaOperatorAddAttribute(b, fields)
    operator.TosaOperatorAddInputs(b, inputs)
    operator.TosaOperatorAddOutputs(b, outputs)
    finish(b, b.root(operator.TosaOperatorEnd(b)), identifier)
    (tmp_path / "model.tosa").write_bytes(b.Output())

    (block,) = json.loads(tosart("inspect", tmp_path / "model.tosa", "--json").stdout)["blocks"]
    fields = {"operator_name": "Größe", "domain_name": "org.example", "implementation_attrs": "0007ff"}
    assert block["operators"] == [{"op": "CUSTOM", "inputs": ["x", "x"], "outputs": ["y"], "attributes": fields}]
