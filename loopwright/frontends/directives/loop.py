"""The directives that follow `#pragma clang loop` and `!$loop`."""

from __future__ import annotations

import re
from collections.abc import Callable

from loopwright.dialects import looptransform
from loopwright.frontends.directives.clauses import Clause, Clauses, Fragment, clauses_in, unknown
from loopwright.frontends.directives.requests import LARGEST_NUMBER, Number, Request

_LEGACY = re.compile(r"\s*(?:vectorize|interleave|unroll|unroll_and_jam|distribute|pipeline)(?:_\w+)?\s*\(")


def is_legacy_hint(text: str) -> bool:
    """Of what follows `loop`."""
    return bool(_LEGACY.match(text))


def parse_section(text: Fragment) -> list[Request]:
    """Reads what follows `section`."""
    clauses = clauses_in(text)
    if [each.name for each in clauses] != ["id"]:
        raise text.malformed("expected `id(name)`")
    return [Request(looptransform.SectionOp, clauses[0].word, ids=[clauses[0].item.as_name()])]


def parse_loop(text: Fragment) -> list[Request]:
    """Reads what follows `loop`: an optional list of names, a transformation and its clauses."""
    text, loops = text.part(0), []
    if text.text.startswith("("):
        closing = text.closing(0)
        loops, text = _loop_names(text.part(1, closing)), text.part(closing + 1)
    if not (listed := clauses_in(text)):
        raise text.malformed("expected a transformation")
    verb, *given = listed
    if verb.name == "id":
        if given or len(loops) > 1:
            raise verb.word.malformed("`id` names one loop, and takes no clause")
        return [Request(looptransform.NameOp, verb.word, loops, [verb.item.as_name()])]
    if verb.name not in _TRANSFORMATIONS:
        raise unknown(verb.word, "a transformation", ["id", *_TRANSFORMATIONS])
    kind, fill, known, bare = _TRANSFORMATIONS[verb.name]
    clauses = Clauses(verb, given, known.split(), [*bare.split(), "assume_safety"])
    request = Request(kind, verb.word, loops, flags=["assume_safety"] if "assume_safety" in clauses else [])
    fill(request, clauses)
    return [request]


def _loop_names(listed: Fragment) -> list[Fragment]:
    names = listed.split()
    for index, name in enumerate(names):
        is_between = 0 < index < len(names) - 1 and names[index - 1].text != looptransform.CHAIN
        if not (is_between and name.text == looptransform.CHAIN):
            name.as_name()
    _distinct([each for each in names if each.text != looptransform.CHAIN])
    return names


def _distinct(names: list[Fragment]) -> list[str]:
    seen: list[str] = []
    for name in names:
        if name.as_name() in seen:
            raise name.malformed(f"`{name.text}` is listed twice")
        seen.append(name.text)
    return seen


def _depth(request: Request) -> int | None:
    """How many loops it lists, if that is plain."""
    is_plain = request.loops and all(each.text != looptransform.CHAIN for each in request.loops)
    return len(request.loops) if is_plain else None


def _require_depth(request: Request, count: int) -> None:
    if request.loops and _depth(request) != count:
        raise request.loops[0].malformed(f"`{request.at.text}` takes {'one loop' if count == 1 else 'two loops'}")


def _ids(clause: Clause | None, count: int | None, what: str = "loop") -> list[str]:
    if clause is None:
        return [""] * (count or 0)
    return _distinct(clause.items if count is None else clause.counted(count, what))


def _choice(clause: Clause | None, choices: str) -> str | None:
    if clause is not None and clause.item.text not in choices.split():
        raise unknown(clause.item, f"a choice of `{clause.name}`", choices.split())
    return clause.item.text if clause else None


def _tile(request: Request, clauses: Clauses) -> None:
    clause, depth = clauses.needed("sizes"), _depth(request)
    sizes = clause.items if depth is None else clause.counted(depth, "loop")
    request.settings["sizes"] = [Number(each) for each in sizes]
    request.ids = [
        *_ids(clauses.one_of("pit_ids", "floor_ids"), len(sizes)),
        *_ids(clauses.get("tile_ids"), len(sizes)),
    ]
    request.flags += ["peel"] * (_choice(clauses.get("peel"), "rectangular none") == "rectangular")


def _interchange(request: Request, clauses: Clauses) -> None:
    count = 2
    if (clause := clauses.get("permutation")) is None:
        _require_depth(request, 2)
    else:
        request.other_names = clause.items if (depth := _depth(request)) is None else clause.counted(depth, "loop")
        request.settings["permutation"], count = _distinct(request.other_names), len(request.other_names)
    request.ids = _ids(clauses.get("permuted_ids"), count)


def _distribute(request: Request, clauses: Clauses) -> None:
    count = None
    if (clause := clauses.one_of("sections", "split_at", "autofission")) is not None and clause.name == "sections":
        request.other_names = clause.items
        request.settings["sections"], count = _distinct(clause.items), len(clause.items)
    elif clause is not None and clause.name == "split_at":
        request.settings["split_at"], count = [Number(each) for each in clause.items], len(clause.items) + 1
    request.ids = _ids(clauses.get("fissioned_ids"), count, "part")


def _pack(request: Request, clauses: Clauses) -> None:
    request.array = clauses.needed("array").item
    request.flags += ["heap"] * (_choice(clauses.get("allocate"), "malloc alloca") == "malloc")
    if (clause := clauses.get("isl_redirect")) is not None:
        layout = re.fullmatch(r"""(["'])([ -~]*)\1""", clause.argument.text if clause.argument else "")
        if layout is None:
            raise clause.word.malformed("`isl_redirect` needs a map in quotes")
        request.settings["layout"] = layout[2]


def _vectorize(request: Request, clauses: Clauses) -> None:
    _require_depth(request, 1)
    if "width" in clauses:
        request.settings["width"] = Number(clauses["width"].item)


def _reverse(request: Request, clauses: Clauses) -> None:
    _require_depth(request, 1)
    request.ids = _ids(clauses.get("reversed_id"), 1)


def _unroll(request: Request, clauses: Clauses) -> None:
    is_jammed = request.at.text == "unrollingandjam"
    if not is_jammed:
        _require_depth(request, 1)
    if (clause := clauses.needed("factor", "full")).name == "factor":
        request.settings["factor"] = Number(clause.item)
    request.flags += ["jam"] * is_jammed
    request.ids = _ids(clauses.one_of("unrolled_id", "unrolled_ids"), None)


def _fuse(request: Request, clauses: Clauses) -> None:
    if len(request.loops) == 1:
        raise request.loops[0].malformed("`fuse` takes two loops or more")
    request.ids = _ids(clauses.get("fused_id"), 1)


def _skew(request: Request, clauses: Clauses) -> None:
    _require_depth(request, 2)
    if "factor" in clauses:
        request.settings["factor"] = Number(clauses["factor"].item, least=-LARGEST_NUMBER)
    request.ids = _ids(clauses.get("skewed_id"), 1)


def _split(request: Request, clauses: Clauses) -> None:
    _require_depth(request, 1)
    request.points = clauses.needed("at").items
    request.ids = _ids(clauses.get("split_ids"), len(request.points) + 1, "piece")


_Row = tuple[type[looptransform.RequestOp], Callable[[Request, Clauses], None], str, str]
# Each has its op, its reader, its clauses with values and those without.
_TRANSFORMATIONS: dict[str, _Row] = {
    "tile": (looptransform.TileOp, _tile, "sizes pit_ids floor_ids tile_ids peel", ""),
    "interchange": (looptransform.InterchangeOp, _interchange, "permutation permuted_ids", ""),
    "distribute": (looptransform.DistributeOp, _distribute, "sections fissioned_ids", ""),
    "fission": (looptransform.DistributeOp, _distribute, "split_at fissioned_ids", "autofission"),
    "pack": (looptransform.PackOp, _pack, "array allocate isl_redirect", ""),
    "vectorize": (looptransform.VectorizeOp, _vectorize, "width", ""),
    "reverse": (looptransform.ReverseOp, _reverse, "reversed_id", ""),
    "unrolling": (looptransform.UnrollOp, _unroll, "factor unrolled_id unrolled_ids", "full"),
    "unrollingandjam": (looptransform.UnrollOp, _unroll, "factor unrolled_id unrolled_ids", "full"),
    "fuse": (looptransform.FuseOp, _fuse, "fused_id", ""),
    "parallelize_thread": (looptransform.ParallelizeOp, lambda request, _: _require_depth(request, 1), "", ""),
    "skew": (looptransform.SkewOp, _skew, "factor skewed_id", ""),
    "split": (looptransform.SplitOp, _split, "at split_ids", ""),
}
