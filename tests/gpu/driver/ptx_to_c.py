"""Translates PTX to C, instruction by instruction, for the stand-in driver to run.

    python ptx_to_c.py kernels.ptx kernels.c

It knows the instructions that LLVM and libdevice use for our kernels, and refuses any other.
"""

import re
import sys
from pathlib import Path

WIDE = {"u8": "u16", "s8": "s16", "u16": "u32", "s16": "s32", "u32": "u64", "s32": "s64", "u64": "u128", "s64": "s128"}
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ROUNDINGS = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
ON_REALS = {"abs": "fabs({})", "sqrt": "sqrt({})", "rcp": "1 / {}", "rsqrt": "1 / sqrt({})", "ex2": "exp2({})"}
ON_REALS |= {"lg2": "log2({})", "min": "fmin({}, {})", "max": "fmax({}, {})", "copysign": "copysign({1}, {0})"}
ON_REALS |= {"neg": "-{}", "tanh": "tanh({})"}
FUNCTION = re.compile(
    r"^(?:\.visible )?\.(entry|func)\s+(\([^()]*\))?\s*([\w$]+)\(([^()]*)\)\n([^{;]*)\{\n(.*?)^\}",
    re.MULTILINE | re.DOTALL,
)
SYMBOL = re.compile(r"_|^(param|retval|shared)")
PARAMETER = re.compile(r"\.param (?:\.align \d+ )?\.[a-z](\d+)[^,\n]*?([\w$]+)(?:\[(\d+)\])?\)?,?$", re.MULTILINE)


def bits(kind):
    return 8 if kind == "pred" else int(kind[1:])


def plain(kind):
    return "u8" if kind == "pred" else kind.replace("b", "u")


def raw(operand):
    if found := re.fullmatch(r"%(n?tid|n?ctaid)\.([xyz])", operand):
        return f"thread->{found[1]}[{'xyz'.index(found[2])}]"
    if re.fullmatch(r"0[dfDF][0-9A-F]{8,}", operand):
        return f"0x{operand[2:]}ull"
    if re.fullmatch(r"-?(0x[0-9A-Fa-f]+|\d+)U?", operand):
        return f"(u64){operand.rstrip('U')}ull"
    return f"(u64){operand}" if SYMBOL.search(operand) else f"r_{operand.lstrip('%')}"


def read(operand, kind):
    return f"to_{kind}({raw(operand)})" if kind[0] == "f" else f"({plain(kind)}){raw(operand)}"


def write(operand, kind, value):
    return f"{raw(operand)} = {f'of_{kind}' if kind[0] == 'f' else f'({plain(kind)})'}({value});"


def address(operand, space, size):
    base, _, offset = operand.strip("[]").partition("+")
    at = f"{raw(base)} + {offset or 0}"
    return f"(char *)({at})" if space in ("param", "local") else f"{space}_at({at}, {size})"


def parts(operand):
    return re.findall(r"[^{}, ]+", operand)


def access(name, words, operands):
    kind, space = words[-1], next((each for each in words if each in ("global", "shared", "local", "param")), "generic")
    values, place = operands if name == "ld" else reversed(operands)
    kind = plain(kind).replace("f", "u")
    at = f"({kind} *){address(place, space, bits(kind) // 8 * len(parts(values)))}"
    template = "{0} = at[{1}];" if name == "ld" else "at[{1}] = {0};"
    return f"{{ {kind} *at = {at}; {' '.join(template.format(raw(e), i) for i, e in enumerate(parts(values)))} }}"


def move(kind, target, source):
    if target.startswith("{"):
        width = bits(kind) // len(parts(target))
        return " ".join(write(e, f"u{width}", f"{raw(source)} >> {i * width}") for i, e in enumerate(parts(target)))
    width = bits(kind) // len(parts(source))
    pieces = (f"(u64)(u{width}){raw(each)} << {index * width}" for index, each in enumerate(parts(source)))
    return f"{raw(target)} = {raw(source)} != 0;" if kind == "pred" else f"{raw(target)} = {' | '.join(pieces)};"


def convert(words, target, source):
    *modes, kind, given = words
    value = read(source, given)
    value = next((f"{ROUNDINGS[each]}({value})" for each in modes if each in ROUNDINGS), value)
    if "sat" in modes:
        value = f"fmin(fmax({value}, 0), 1)"
    if given[0] == "f" and kind[0] != "f":
        limit = bits(kind) - (kind[0] == "s")
        value = f"saturated({value}, {f'-0x1p{limit}L' if kind[0] == 's' else 0}, 0x1p{limit}L - 1)"
    return write(target, kind, value)


def compare(relation, left, right):
    if relation in ("nan", "num"):
        return f"{'!' * (relation == 'num')}isunordered({left}, {right})"
    test = f"{left} {RELATIONS[relation[:2]]} {right}"
    return (
        f"({test} || {left} != {left} || {right} != {right})"
        if relation[2:]
        else f"({test} && {left} == {left} && {right} == {right})"
    )


def on_reals(name, modes, kind, values):
    if name == "fma":
        call = f"fma{'f' * (kind == 'f32')}({', '.join(values)})"
        return f"DOWNWARDS({kind}, {call})" if "rm" in modes else call
    return f" {OPERATORS[name]} ".join(values) if name in OPERATORS else ON_REALS[name].format(*values)


def on_integers(name, modes, kind, operands):
    a, b, *others = [*(read(each, kind) for each in operands), None]
    width = bits(kind)
    if name in ("mul", "mad", "madc"):
        a = f"({WIDE[plain(kind)]}){a} * {b}"
        if "wide" in modes:
            return f"{a} + {raw(operands[2])}" if name == "mad" else a
        a, b = f"({plain(kind)})({a} >> {width * ('hi' in modes)})", others[0] or 0
        name = "addc" if name == "madc" else "add"
    if name in ("addc", "subc") or "cc" in modes:
        sign = OPERATORS[name[:3]]
        total = f"(u128){a} {sign} {b} {sign} {'carry' if name[3:] else 0}"
        return f"({{ u128 total = {total}; carry = total >> {width} & 1; total; }})" if "cc" in modes else total
    if name in ("shl", "shr"):
        return (
            f"({kind[0].replace('b', 'u')}128){a} {'<<' if name == 'shl' else '>>'} least((u32){raw(operands[1])}, 64)"
        )
    if name == "shf":
        pair, amount = f"((u64){b} << 32 | {a})", f"({others[0]} & 31)"
        return f"{pair} << {amount} >> 32" if "l" in modes else f"{pair} >> {amount}"
    if name == "bfe":
        return f"({kind[0]}64)((u64)({a} >> {b}) << (64 - {others[0]})) >> (64 - {others[0]})"
    templates = {
        **{key: f"{a} {sign} {b}" for key, sign in OPERATORS.items()},
        **{"min": f"{a} < {b} ? {a} : {b}", "max": f"{a} > {b} ? {a} : {b}", "abs": f"{a} < 0 ? -{a} : {a}"},
        **{"neg": f"-{a}", "not": f"!{a}" if kind == "pred" else f"~{a}", "popc": f"__builtin_popcountll({a})"},
        "clz": f"{a} ? __builtin_clzll({a}) - {64 - width} : {width}",
    }
    return templates[name]


def instruction(text):
    opcode, _, rest = re.sub(r"\s+", " ", text).partition(" ")
    if opcode.startswith("@"):
        return f"if ({'!' * ('!' in opcode)}{raw(opcode.lstrip('@!'))}) {{ {instruction(rest)} }}"
    name, *words = opcode.split(".")
    operands = re.findall(r"\{.*?\}|\(.*?\)|[^, ]+", rest)
    match name:
        case "ret":
            return "return;"
        case "bra":
            return f"goto {rest};"
        case "bar":
            return "barrier();"
        case "call":
            callee = next(each for each in operands if not each.startswith("("))
            return f"{callee}({', '.join(filter(None, (e.strip('()') for e in operands if e.startswith('('))))});"
        case "ld" | "st":
            return access(name, words, operands)
        case "mov":
            return move(words[-1], *operands)
        case "cvta":
            return f"{raw(operands[0])} = {raw(operands[1])};"
        case "cvt":
            return convert(words, *operands)
        case "setp":
            return f"{raw(operands[0])} = {compare(words[0], *(read(each, words[-1]) for each in operands[1:]))};"
        case "selp":
            return f"{raw(operands[0])} = {raw(operands[3])} ? {raw(operands[1])} : {raw(operands[2])};"
        case "atom" if "cas" in words:
            place = f"(u64 *){address(operands[1], 'generic', 8)}"
            return write(
                operands[0], "u64", f"__sync_val_compare_and_swap({place}, {', '.join(map(raw, operands[2:]))})"
            )
    *modes, kind = words
    if kind[0] == "f":
        return write(operands[0], kind, on_reals(name, modes, kind, [read(each, kind) for each in operands[1:]]))
    return write(operands[0], WIDE[kind] if "wide" in modes else kind, on_integers(name, modes, kind, operands[1:]))


def statement(text):
    if found := re.fullmatch(r"\.reg \.\w+\s+%(\w+)<(\d+)>", text):
        return f"u64 {', '.join(f'r_{found[1]}{number}' for number in range(int(found[2])))};"
    if text.startswith(".reg"):
        return f"u64 {', '.join(map(raw, parts(text.split(None, 2)[2])))};"
    if found := re.fullmatch(r"\.(?:local|param) .*?([\w$]+)(?:\[(\d+)\])?", text):
        return f"_Alignas(64) char {found[1]}[{found[2] or 8}];"
    return "" if text.startswith(".pragma") else instruction(text)


def body_in_c(body):
    body = re.sub(r"(call\S*)\s(.*?);", lambda call: re.sub(r"\s+", " ", call[0]), body, flags=re.DOTALL)
    pieces = re.findall(r"^\s*\{|\}\s*$|^[\w$]+:|[^\s;{}][^;\n]*;", body, re.MULTILINE)
    return "\n".join(statement(e[:-1]) if e.endswith(";") else e.strip() + ";" * e.endswith(":") for e in pieces)


def translate(ptx):
    ptx = re.sub(r"[ \t]*//.*", "", ptx)
    assert ".extern .func" not in ptx, "a kernel calls a function that the module does not define"
    lines, definitions = ['#include "device.h"'], []
    for name, size, values in re.findall(
        r"^\.(?:global|const) .*\.b8 ([\w$]+)\[(\d+)\](?: = (.*))?;", ptx, re.MULTILINE
    ):
        lines.append(f"static _Alignas(64) u8 {name}[{size}] = {values or '{0}'};")
        lines.append(f"__attribute__((constructor)) static void add_{name}(void) {{ add_constant({name}, {size}); }}")
    for kind, result, name, listed, directives, body in FUNCTION.findall(ptx):
        parameters = PARAMETER.findall(f"{result}\n{listed}")
        head = f"static void {name}({', '.join(f'char *{each}' for _, each, _ in parameters) or 'void'})"
        lines.append(f"{head};")
        definitions.append(f"{head} {{\nu64 carry;\n{body_in_c(body)}\n}}")
        if kind == "entry":
            assert all(size == "64" for size, _, _ in parameters)
            passed = ", ".join(f"arguments[{index}]" for index in range(len(parameters)))
            threads = re.search(r"\.maxntid (\d+)", directives)[1]
            definitions.append(f"static void run_{name}(void **arguments) {{ {name}({passed}); }}")
            definitions.append(f"struct kernel kernel_{name} = {{run_{name}, {threads}, {int('bar.sync' in body)}}};")
    return "\n".join([*lines, *definitions, ""])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(translate(Path(sys.argv[1]).read_text()))
