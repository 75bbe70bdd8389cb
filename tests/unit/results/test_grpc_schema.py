"""docs/schemas/results.proto agrees with the released one, the server's copy and the records."""

import msgspec
import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from grpc_tools import protoc
from msgspec import inspect
from support.projects import REPOSITORY

from desklane.records import answers
from desklane.results.grpc_server import SCHEMA, load_schema

SCALARS = {
    inspect.BoolType: "bool",
    inspect.FloatType: "double",
    inspect.IntType: "int64",
    inspect.LiteralType: "string",
    inspect.StrType: "string",
}


@pytest.fixture
def compiled(tmp_path):
    """Compiles the results.proto of a folder in the repository."""

    def compile_proto(folder):
        output = tmp_path / "results.binpb"
        flags = [f"-Idesklane/v1={REPOSITORY / folder}", f"--descriptor_set_out={output}"]
        assert protoc.main(["protoc", *flags, "desklane/v1/results.proto"]) == 0
        return FileDescriptorSet.FromString(output.read_bytes()).file[0]

    return compile_proto


def declared_fields(file):
    """Return the type and the number of each field, by "Message.field"."""
    return {
        f"{message.name}.{field.name}": (declared_type(message, field), field.number)
        for message in file.message_type
        for field in message.field
    }


def declared_type(message, field):
    name = field.type_name.rpartition(".")[2]
    for entry in message.nested_type:
        if entry.name == name:
            return f"map<{', '.join(declared_type(entry, part) for part in entry.field)}>"
    name = name or FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.label == field.LABEL_REPEATED:
        return f"repeated {name}"
    return f"optional {name}" if field.proto3_optional else name


def needed_fields(*records):
    """Return the protobuf type of each field of the records, and of the records that they hold."""
    needed, seen = {}, set()

    def type_of(kind):
        match kind:
            case inspect.Metadata():
                return type_of(kind.type)
            case inspect.UnionType():
                name = type_of(next(t for t in kind.types if not isinstance(t, inspect.NoneType)))
                return f"optional {name}" if name in SCALARS.values() else name
            case inspect.ListType():
                return f"repeated {type_of(kind.item_type)}"
            case inspect.DictType():
                return f"map<{type_of(kind.key_type)}, {type_of(kind.value_type)}>"
            case inspect.StructType():
                if (name := kind.cls.__name__) not in seen:
                    seen.add(name)
                    for field in kind.fields:
                        needed[f"{name}.{field.encode_name}"] = type_of(field.type)
                return name
        return SCALARS[type(kind)]

    for record in records:
        type_of(inspect.type_info(record))
    return needed


def undeclared(file, *records):
    declared = {name: kind for name, (kind, _) in declared_fields(file).items()}
    return [
        f"{name} has no number as {kind}: declare it in docs/schemas/results.proto with a number "
        "that its message has never used, and run `nox -s schemas`"
        for name, kind in needed_fields(*records).items()
        if declared.get(name) != kind
    ]


def test_every_released_field_keeps_its_number_type_and_name(compiled):
    released, current = compiled("tests/samples/grpc-v1"), compiled("docs/schemas")
    before, now = declared_fields(released), declared_fields(current)
    assert before["TestResults.steps"] == ("repeated Step", 26)
    assert {name: now.get(name) for name in before} == before
    assert (current.package, current.service[0].name) == (released.package, "Results")
    assert all(method in current.service[0].method for method in released.service[0].method)


def test_every_field_of_the_records_has_a_number(compiled):
    faults = undeclared(compiled("docs/schemas"), answers.TestResults, answers.TestList)
    assert not faults, "\n".join(faults)


def test_a_new_field_without_a_number_is_named(compiled):
    log = msgspec.defstruct("Log", [("size", int | None), ("path", str)])
    (fault,) = undeclared(compiled("docs/schemas"), log)
    assert fault.startswith("Log.size has no number as optional int64")


def test_the_servers_copy_is_current(compiled):
    (stored,) = FileDescriptorSet.FromString(SCHEMA.read_bytes()).file
    assert stored == compiled("docs/schemas"), "run `nox -s schemas`"


def test_json_clients_see_the_names_that_desklane_results_prints():
    message = load_schema().FindMessageTypeByName("desklane.v1.TestResults")
    assert message.fields_by_name["test_id"].json_name == "test_id"
