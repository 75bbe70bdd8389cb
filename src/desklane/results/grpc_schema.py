"""The service's protobuf description, made from the records that `desklane results` prints."""

import sys
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)
from msgspec import Struct, inspect

from desklane.records.answers import TestList, TestResults

PACKAGE, SERVICE = "desklane.v1", "Results"


class GetTestResultsRequest(Struct):
    test_id: str = ""
    include_logs: bool = False


class ListTestsRequest(Struct):
    failed: bool = False
    evicted: bool = False


METHODS: dict[str, tuple[type, type]] = {
    "GetTestResults": (GetTestResultsRequest, TestResults),
    "ListTests": (ListTestsRequest, TestList),
}
_SCALARS = {
    inspect.BoolType: "bool",
    inspect.FloatType: "double",
    inspect.IntType: "int64",
    inspect.LiteralType: "string",
    inspect.StrType: "string",
}


def _messages() -> dict[str, list[tuple[str, str, str]]]:
    """For each message, the label, type and name of its fields."""
    messages: dict[str, list[tuple[str, str, str]]] = {}

    def declare(kind: inspect.Type) -> tuple[str, str]:
        if isinstance(kind, inspect.Metadata):
            return declare(kind.type)
        if isinstance(kind, inspect.UnionType):
            label, name = declare(
                next(t for t in kind.types if not isinstance(t, inspect.NoneType))
            )
            return label or ("optional" if name in _SCALARS.values() else ""), name
        if isinstance(kind, inspect.ListType):
            return "repeated", declare(kind.item_type)[1]
        if isinstance(kind, inspect.DictType):
            return "map", "string"
        if not isinstance(kind, inspect.StructType):
            return "", _SCALARS[type(kind)]
        if (name := kind.cls.__name__) not in messages:
            messages[name] = []  # A node holds nodes.
            messages[name] = [(*declare(field.type), field.encode_name) for field in kind.fields]
        return "", name

    for pair in METHODS.values():
        for record in pair:
            declare(inspect.type_info(record))
    return messages


def descriptor() -> FileDescriptorProto:
    file = FileDescriptorProto(name="desklane/v1/results.proto", package=PACKAGE, syntax="proto3")
    for name, fields in _messages().items():
        message = file.message_type.add(name=name)
        for field in fields:
            _add_field(message, *field)
    service = file.service.add(name=SERVICE)
    for name, pair in METHODS.items():
        request, answer = (f".{PACKAGE}.{record.__name__}" for record in pair)
        service.method.add(name=name, input_type=request, output_type=answer)
    return file


def _add_field(message: DescriptorProto, label: str, kind: str, name: str) -> None:
    # The same names as in `desklane results`, for clients that show JSON.
    field = message.field.add(name=name, json_name=name, number=len(message.field) + 1)
    field.label = field.LABEL_REPEATED if label in ("repeated", "map") else field.LABEL_OPTIONAL
    if label == "map":
        entry = message.nested_type.add(name=f"{name.title()}Entry", options={"map_entry": True})
        for part in ("key", "value"):
            _add_field(entry, "", kind, part)
        kind = f"{message.name}.{entry.name}"
    if kind in _SCALARS.values():
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    else:
        field.type, field.type_name = field.TYPE_MESSAGE, f".{PACKAGE}.{kind}"
    if label == "optional":
        field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
        message.oneof_decl.add(name=f"_{name}")


def source() -> str:
    return "\n".join(_source_lines()) + "\n"


def _source_lines() -> Iterator[str]:
    yield f'syntax = "proto3";\n\npackage {PACKAGE};\n\nservice {SERVICE} {{'
    for name, (request, answer) in METHODS.items():
        yield f"  rpc {name}({request.__name__}) returns ({answer.__name__});"
    yield "}"
    for message, fields in _messages().items():
        yield f"\nmessage {message} {{"
        for number, (label, kind, name) in enumerate(fields, start=1):
            declared = f"map<string, {kind}>" if label == "map" else f"{label} {kind}".strip()
            yield f"  {declared} {name} = {number};"
        yield "}"


if __name__ == "__main__":
    Path(sys.argv[1], "results.proto").write_text(source())
