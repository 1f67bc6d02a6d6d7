"""The module of helpers that a translated file begins with."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from loopwright.frontends.fortran.semantics.datatypes import Category, Type

_HELPERS = Path(__file__).with_name("helpers")
_NAME = re.compile(r"\bcaf_\w+")
_PROCEDURE = re.compile(
    r"^(?:  !.*\n)*  (?:[a-z].* )?(?:function|subroutine) (caf_\w+).*\n(?:.*\n)*?  end .*\n", re.MULTILINE
)
_ALWAYS = ("caf_ask_impurely", "caf_move_impurely")

_NUMBERS = """\
  elemental function caf_get_{suffix}(place, image) result(value)
    {like}, intent(in), target :: place
    integer, intent(in) :: image
    {like} :: value
    {like}, target :: copy
    integer(caf_word) :: address, near
{link}
    address = transfer(c_loc(place), address)
    near = caf_nearby(address, image)
    if (near /= 0) then
      link = transfer(near, link)
      value = link%at
    else
      call caf_move_one(0, image, address, storage_size(copy, caf_word), transfer(c_loc(copy), address))
      value = copy
    end if
  end function

  elemental subroutine caf_put_{suffix}(place, image, value)
    {like}, intent(in), target :: place
    integer, intent(in) :: image
    {like}, intent(in) :: value
    {like}, target :: copy
    integer(caf_word) :: address, near
{link}
    address = transfer(c_loc(place), address)
    near = caf_nearby(address, image)
    if (near /= 0) then
      link = transfer(near, link)
      link%at = value
    else
      copy = value
      call caf_move_one(1, image, address, storage_size(copy, caf_word), transfer(c_loc(copy), address))
    end if
  end subroutine
"""
_LINK = """\
    type :: caf_link
      {like}, pointer :: at
    end type
    type(caf_link) :: link"""
"""`c_f_pointer` is not pure, but a pointer begins with its address."""
_STRINGS = """\
  elemental function caf_get_{suffix}(place, image) result(value)
    {assumed}, intent(in), target :: place
    integer, intent(in) :: image
    {like}, target :: value
    call caf_move_one(0, image, caf_location(place), storage_size(place, caf_word), caf_location(value))
  end function

  elemental subroutine caf_put_{suffix}(place, image, value)
    {assumed}, intent(in), target :: place, value
    integer, intent(in) :: image
    {like}, target :: padded
    padded = value
    call caf_move_one(1, image, caf_location(place), storage_size(place, caf_word), caf_location(padded))
  end subroutine
"""
_SECTIONS = """\
  pure function caf_get_section_{suffix}(place, image) result(value)
    {assumed}, intent(in), target :: place({colons})
    integer, intent(in) :: image
    {like}, allocatable, target :: value({colons})
    allocate (value({extents}))
    if (size(place) > 0) call caf_move(0, image, [{corners}], {layout}, caf_location(value))
  end function

  pure subroutine caf_put_section_{suffix}(place, image, value)
    {assumed}, intent(in), target :: place({colons}), value({extents})
    integer, intent(in) :: image
    if (size(place) > 0) call caf_move(1, image, [{corners}], {layout}, caf_location(value))
  end subroutine
"""
_OWNER = """\
  type :: caf_owner_{rank}
    class(*), pointer :: home{colons}
  contains
    final :: caf_drop_{rank}
  end type"""
_KEEPING = """\
  subroutine caf_keep_{rank}(home, memory)
    class(*), intent(in), target :: home{colons}
    type(c_ptr), intent(in) :: memory
    type(caf_owner_{rank}), pointer :: owner
    type(caf_coarray), pointer :: coarray
    if (.not. c_associated(memory)) return
    allocate (owner)
    owner%home => home
    coarray => caf_holder(transfer(memory, 0_caf_word), 0_caf_word)
    coarray%owner => owner
  end subroutine

  recursive subroutine caf_drop_{rank}(owner)
    type(caf_owner_{rank}), intent(inout) :: owner
    deallocate (owner%home)
  end subroutine
"""


@cache
def _parts() -> tuple[list[str], dict[str, str]]:
    """The lines of the specification part, and the text of each procedure."""
    # Fixed form cannot continue a line that ends in a comment.
    texts = {path.stem: re.sub(r"(?<=\S) +! .*", "", path.read_text()) for path in sorted(_HELPERS.glob("*.f90"))}
    head, _, texts["module"] = texts["module"].partition("\ncontains\n")
    procedures = {each[1]: each[0] for text in texts.values() for each in _PROCEDURE.finditer(text)}
    return head[head.index("module caf_support") :].splitlines(), procedures


def _accessors(kind: Type, rank: int) -> tuple[str, str]:
    """The suffix of the procedures that get and put elements, or sections of a rank, and their text."""
    spelled = f"{kind.category}(kind={kind.kind}"
    is_string = kind.category is Category.CHARACTER
    dimensions = range(1, rank + 1)
    corners = [
        ", ".join(f"min(2, size(place, {k}))" if k == step else "1" for k in dimensions) for step in range(rank + 1)
    ]
    suffix = f"{kind.category}{kind.kind}" + f"_{rank}" * bool(rank)
    like = spelled + ", len=len(place)" * is_string + ")"
    return suffix, (_SECTIONS if rank else _STRINGS if is_string else _NUMBERS).format(
        suffix=suffix,
        link=_LINK.format(like=like),
        assumed=spelled + ", len=*" * is_string + ")",
        like=like,
        colons=", ".join(":" * rank),
        extents=", ".join(f"size(place, {k}, caf_word)" for k in dimensions),
        corners=", ".join(f"caf_location(place({each}))" for each in corners),
        layout=f"shape(place, caf_word), {rank}, storage_size(place, caf_word)/8",
    )


class Support:
    def __init__(self, name: str, file: str) -> None:
        """`file` is a character literal."""
        self.name, self.file = name, file
        self.declarations: dict[str, str] = {}
        self._generics: dict[str, dict[str, None]] = {}
        self._procedures = dict(_parts()[1])

    def accessor(self, verb: str, kind: Type, rank: int) -> str:
        """The generic name that will `get` or `put` this."""
        generic = f"caf_{verb}" + "_section" * bool(rank)
        suffix, text = _accessors(kind, rank)
        self._generics.setdefault(generic, {})[f"{generic}_{suffix}"] = None
        self._define(text)
        return generic

    def keeper(self, rank: int) -> str:
        """The procedure that ties an ordinary allocation of this rank to the coarray that stands for it."""
        colons = f"({', '.join(':' * rank)})" * bool(rank)
        self.declarations[f"caf_owner_{rank}"] = _OWNER.format(rank=rank, colons=colons)
        self._define(_KEEPING.format(rank=rank, colons=colons))
        return f"caf_keep_{rank}"

    def _define(self, text: str) -> None:
        self._procedures |= {each[1]: each[0] for each in _PROCEDURE.finditer(text)}

    def provides(self, name: str) -> bool:
        return name in ("caf_word", "caf_bool") or any(
            name in each for each in (self._procedures, self._generics, self.declarations)
        )

    def lines(self, used: Iterable[str]) -> list[str]:
        specifics = [name for each in self._generics.values() for name in each]
        declarations = "\n".join(self.declarations.values())
        pending, needed = [*used, *_ALWAYS, *specifics, *_NAME.findall(declarations)], set()
        while pending:
            if (name := pending.pop()) in self._procedures and name not in needed:
                needed.add(name)
                pending += _NAME.findall(self._procedures[name])
        head = [
            line.replace("caf_support", self.name).replace("caf_file = ''", f"caf_file = {self.file}")
            for line in _parts()[0]
        ]
        for generic, names in self._generics.items():
            head += [f"  interface {generic}", f"    module procedure {', '.join(names)}", "  end interface"]
        bodies = "\n".join(text for name, text in self._procedures.items() if name in needed)
        bodies = re.sub(r"&\n\s*", "", bodies.replace("caf_support", self.name))
        return [*head, *declarations.splitlines(), "contains", *bodies.splitlines(), f"end module {self.name}", ""]
