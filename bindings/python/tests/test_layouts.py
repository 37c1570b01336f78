"""The package's structs and prototypes beside the headers, as the compiler sees them."""

import ctypes as c
import dataclasses
import re
import subprocess
from pathlib import Path

import runhook
from runhook._library import PROTOTYPES
from runhook._structs import STRUCTS

INCLUDE = Path(__file__).parents[3] / "include"
HEADERS = re.sub(
    r"/\*.*?\*/", "", "".join(path.read_text() for path in INCLUDE.glob("runhook/*.h")), flags=re.S
)
KINDS = {
    c.c_int32: "int32_t",
    c.c_uint32: "uint32_t",
    c.c_int64: "int64_t",
    c.c_size_t: "size_t",
    c.c_double: "double",
    c.c_char_p: "const char *",
}


def test_every_struct_has_the_compilers_layout():
    lines = ["#include <runhook/runhook.h>"]
    for name, struct in STRUCTS.items():
        lines.append(f'_Static_assert(sizeof(rh_{name}) == {c.sizeof(struct)}, "{name}");')
        for field, kind in struct._fields_:
            place, member = getattr(struct, field), f"((rh_{name} *)0)->{field}"
            facts = (
                f"offsetof(rh_{name}, {field}) == {place.offset} && sizeof {member} == {place.size}"
            )
            if kind in KINDS and field != "bad_color":
                facts += f" && _Generic({member}, {KINDS[kind]}: 1, default: 0)"
            lines.append(f'_Static_assert({facts}, "{name}.{field}");')
    command = ["cc", "-std=c11", "-fsyntax-only", f"-I{INCLUDE}", "-x", "c", "-"]
    done = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert len(lines) > 300


def letter_of(declaration):
    if re.fullmatch(r"\s*const char \*\w*\s*", declaration):
        return "s"
    if "*" in declaration or "_fn " in declaration:
        return "p"
    kinds = {
        "void": "v",
        "int32_t": "i",
        "rh_status": "i",
        "int64_t": "l",
        "rh_span": "l",
        "size_t": "z",
        "double": "d",
    }
    return kinds.get(declaration.split()[0], "?")


def test_every_prototype_is_the_headers():
    declared = {
        name: letter_of(result) + "".join(map(letter_of, arguments.split(","))).replace("v", "")
        for result, name, arguments in re.findall(
            r"^RH_API\s+([\w *]+?)\brh_(\w+)\(([^()]*)\);", HEADERS, re.M
        )
    }
    assert {name: declared[name] for name in PROTOTYPES} == PROTOTYPES


def test_every_built_in_hook_has_all_its_options():
    for name in set(re.findall(r"rh_add_(\w+)_hook\(", HEADERS)) - {"tensorboard_debug"}:
        hook = getattr(runhook, f"{name.title().replace('_', '')}Hook")
        given = {field.name for field in dataclasses.fields(hook)}
        implied = {
            "size",
            "user",
            "name_count",
            "fetch_count",
            "feed_count",
            "target_count",
            "listener_count",
        }
        assert given == {field for field, _ in STRUCTS[f"{name}_options"]._fields_} - implied
