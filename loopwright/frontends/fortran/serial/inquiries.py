"""References to intrinsic functions."""

from __future__ import annotations

from loopwright.frontends.fortran.semantics.symbols import Generic, IntrinsicName, Variable
from loopwright.frontends.fortran.semantics.typed import Constant, Designator
from loopwright.frontends.fortran.serial.access import is_coindexed
from loopwright.frontends.fortran.serial.places import chosen_team, cobounds_of, place_of
from loopwright.frontends.fortran.serial.rewriter import Rewriter, listed
from loopwright.frontends.fortran.syntax import nodes

_OF_SHAPES = ("size", "shape", "lbound", "ubound", "sizeof")
_OF_PAIRS = ("associated", "same_type_as", "extends_type_of")
_WITHOUT_VALUES = (
    *(*_OF_SHAPES, *_OF_PAIRS, "allocated", "len", "kind", "rank", "storage_size", "is_contiguous", "present"),
    *("bit_size", "digits", "epsilon", "huge", "maxexponent", "minexponent", "precision", "radix", "range", "tiny"),
)
_OF_IMAGES = {
    **dict.fromkeys(("this_image", "team_number"), "team"),
    **dict.fromkeys(("failed_images", "stopped_images"), "team kind"),
    **dict.fromkeys(("lcobound", "ucobound"), "coarray dim kind"),
    "num_images": "team_number",
    "image_status": "image team",
    "get_team": "level",
    "coshape": "coarray kind",
    "image_index": "coarray sub team_number",
}
"""The keywords, in order. A team in the place of a number is told by its type."""


def intrinsic_name(rewriter: Rewriter, name: nodes.Expression, reference: nodes.Node) -> str | None:
    if not isinstance(name, nodes.Name) or reference in rewriter.survey.calls:
        return None
    symbol = rewriter.scope.find(name.name)
    if isinstance(symbol, IntrinsicName):
        return symbol.name
    is_only_typed = (
        isinstance(symbol, Variable) and symbol.is_scalar and not symbol.attributes and symbol.type.is_numeric
    )
    return name.name if symbol is None or is_only_typed or isinstance(symbol, Generic) else None


class Arguments(dict[str, nodes.Expression]):
    """By their keywords. A reference that the preprocessor may leave out has not been checked."""

    def __init__(self, rewriter: Rewriter, reference: nodes.Apply | nodes.Call, keywords: str) -> None:
        unnamed = (each for each in reference.arguments if not isinstance(each, nodes.Keyword))
        super().__init__(zip(keywords.split(), unnamed, strict=False))
        self.update({each.name: each.value for each in reference.arguments if isinstance(each, nodes.Keyword)})
        self.survey, self.reference = rewriter.survey, reference

    def __missing__(self, key: str) -> nodes.Expression:
        if key == "operation" and "operator" in self:  # Its name before Fortran 2018.
            return self["operator"]
        self.survey.refuse(self.reference, "argument", f"the argument '{key}' is missing")


def is_coarray(rewriter: Rewriter, node: nodes.Expression) -> bool:
    found = rewriter.meaning(node.value if isinstance(node, nodes.Keyword) else node)
    return isinstance(found, Designator) and found.coarray is not None


def translated(rewriter: Rewriter, node: nodes.Apply) -> str | None:
    name = intrinsic_name(rewriter, node.base, node)
    if name in _WITHOUT_VALUES and node.arguments:
        return _inquiry(rewriter, name, node)
    if name is None or name not in _OF_IMAGES:
        return None
    is_about_coarray = name == "this_image" and any(is_coarray(rewriter, each) for each in node.arguments)
    given = Arguments(rewriter, node, "coarray dim team" if is_about_coarray else _OF_IMAGES[name])
    for key in given.keys() & {"dim", "team_number"}:
        if rewriter.known(given[key]).type.derived:
            given["team"] = given.pop(key)
    kind, team = given.get("kind") and rewriter.text(given["kind"]), chosen_team(rewriter, given)
    if "coarray" not in given:
        numbers = (rewriter.integer(given[key]) for key in ("image", "level") if key in given)
        call = f"caf_{name}({listed(*numbers, team)})"
        return f"int({call}, {kind})" if kind else call
    cobounds = f"[integer(caf_word) :: {listed(*cobounds_of(rewriter, given['coarray']))}]"
    if name == "image_index":
        sub = f"int({rewriter.text(given['sub'])}, caf_word)"
        return f"caf_image_index({listed(cobounds, sub, team)})"
    if (constant := _constant(rewriter, node)) is not None:
        return constant
    call = f"caf_{'cosubscripts' if is_about_coarray else name}({listed(cobounds, team)})"
    call = f"caf_pick({call}, {rewriter.integer(given['dim'])})" if "dim" in given else call
    return f"int({listed(call, kind)})"


def _constant(rewriter: Rewriter, node: nodes.Expression) -> str | None:
    found = rewriter.meaning(node)
    if not isinstance(found, Constant):
        return None
    numbers = listed(*(f"{each!r}" + f"_{found.type.kind}" * (found.type.kind != 4) for each in found.elements))
    return f"[{numbers}]" if found.shape else f"({numbers})" if "-" in numbers else numbers


def _inquiry(rewriter: Rewriter, name: str, node: nodes.Apply) -> str | None:
    subjects = [each.value if isinstance(each, nodes.Keyword) else each for each in node.arguments]
    first = subjects[0]
    whole = first.base if isinstance(first, nodes.Coindexed) else first
    if name == "allocated" and is_coarray(rewriter, whole):
        return f"caf_allocated({rewriter.text(whole)})"
    # A static coarray becomes a pointer, whose shape would not be a constant.
    found = rewriter.meaning(first) if name in _OF_SHAPES else None
    if isinstance(found, Designator) and found.has("in_coarray") and (constant := _constant(rewriter, node)):
        return constant
    asked = [each for each in subjects[: 1 + (name in _OF_PAIRS)] if is_coindexed(each)]
    if not asked or not all(isinstance(rewriter.known(each), Designator) for each in asked):
        return None
    texts = [place_of(rewriter, each).text if each in asked else rewriter.text(each) for each in subjects]
    return rewriter.spliced(node, list(zip(subjects, texts, strict=True)))
