"""Our schema against the Python module that LiteRT generates from its own."""

import re
from pathlib import Path
from unittest.mock import Mock

import pytest
from tflite_files import schema

TEXT = re.sub("//.*", "", (Path(__file__).parents[2] / "src/formats/tflite/tflite_schema.fbs").read_text())
ENUMS = re.findall(r"(enum|union) (\w+)(?: : (\w+))? \{(.*?)\}", TEXT, re.DOTALL)
TABLES = re.findall(r"table (\w+) \{(.*?)\}", TEXT, re.DOTALL)

# The word in the builder's Prepend...Slot, and the width.
SCALARS = {
    "bool": ("Bool", 1),
    "byte": ("Int8", 1),
    "ubyte": ("Uint8", 1),
    "ushort": ("Uint16", 2),
    "int": ("Int32", 4),
    "uint": ("Uint32", 4),
    "long": ("Int64", 8),
    "ulong": ("Uint64", 8),
    "float": ("Float32", 4),
}
SCALARS |= {name: SCALARS[base] for kind, name, base, _ in ENUMS if kind == "enum"}
OFFSET = ("UOffsetTRelative", 4)
UNIONS = {name for kind, name, _, _ in ENUMS if kind == "union"}


def builder_call(function):
    builder = Mock()
    getattr(schema, function)(builder, 0)
    return builder.method_calls[0]


def test_nothing_escapes_the_patterns():
    assert len(ENUMS) + len(TABLES) == len(re.findall(r"\b(enum|union|table)\b", TEXT)) > 50


@pytest.mark.parametrize(("kind", "name", "_base", "members"), ENUMS, ids=[enum[1] for enum in ENUMS])
def test_enums_and_unions_have_the_same_numbers(kind, name, _base, members):
    for place, member in enumerate(members.split(","), kind == "union"):
        member, _, number = member.partition("=")
        assert getattr(getattr(schema, name), member.strip()) == int(number or place)


@pytest.mark.parametrize(("name", "fields"), TABLES, ids=[table[0] for table in TABLES])
def test_fields_have_the_same_place_type_and_default(name, fields):
    place = 0
    for field, kind, default, deprecated in re.findall(r"(\w+): ([\w\[\]]+)(?: = (\w+))?( \(deprecated\))?;", fields):
        camel = field.title().replace("_", "")
        slots = [(camel + "Type", "ubyte"), (camel, kind)] if kind in UNIONS else [(camel, kind)]
        for slot, slot_kind in slots:
            if not deprecated:
                method, (their_place, _, their_default), _ = builder_call(f"{name}Add{slot}")
                assert method == f"Prepend{SCALARS.get(slot_kind, OFFSET)[0]}Slot", field
                assert (their_place, their_default) == (place, 1 if default == "true" else int(default or 0)), field
                if kind.startswith("["):
                    assert builder_call(f"{name}Start{slot}Vector").args[0] == SCALARS.get(kind[1:-1], OFFSET)[1], field
            place += 1
    assert place >= fields.count(";") > 0


# What may be left unread: how LiteRT's kernels round, hints, and what the tensors or the decomposition say again.
UNREAD = {
    "asymmetricQuantizeInputs",
    "potScaleInt16",
    "indicesAreSorted",
    "compositeAttributes",
    "compositeAttributesFormat",
    "version",
    "debugMetadataIndex",
    "externalBufferGroups",
    "externalBuffers",
}


@pytest.mark.parametrize(("name", "fields"), TABLES, ids=[table[0] for table in TABLES])
def test_no_field_is_overlooked(name, fields):
    """An operator's version is not checked, so this is what shows an option that a newer LiteRT adds."""
    ours = {field.replace("_", "") + end for field in re.findall(r"(\w+):", fields) for end in ("", "type")}
    assert {field for field in vars(getattr(schema, name + "T")()) if field.lower() not in ours} <= UNREAD
