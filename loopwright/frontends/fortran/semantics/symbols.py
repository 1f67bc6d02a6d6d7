"""What names stand for.

Declarations may come in any order and refer to each other, so a symbol is made first and worked out when it is first
needed: `settle` does that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from loopwright.frontends.fortran.semantics import datatypes
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Constant, Expression, Shape
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.scopes import Scope

UNSEEN = "a name whose declaration is not known"


class Symbol:
    TRANSIENT: ClassVar[tuple[str, ...]] = ("node", "pending", "obstacle")
    """Fields that mean nothing outside their file. A module summary leaves them at the class's defaults."""

    node: nodes.Node = nodes.Node()
    pending: Callable[[], None] | None = None
    module: str | None = None
    """The module whose specification declares it."""
    uncovered: str | None = None
    """The construct in its declaration that native code does not cover. Only a use of the symbol is refused."""
    obstacle: Refusal | None = None
    """Where that construct is."""

    def __init__(self, name: nodes.Name) -> None:
        self.name = name.name
        self.spelling = name.spelling
        self.node = name

    def settle(self) -> Self:
        if (work := self.pending) is not None:
            self.pending = None
            work()
        return self

    def is_same(self, other: Symbol) -> bool:
        """Each summary has its own copy of the symbols that its module uses."""
        return self is other or (self.module is not None and (self.module, self.name) == (other.module, other.name))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in self.TRANSIENT}


class Form(Enum):
    EXPLICIT = auto()
    """Also a scalar."""
    ASSUMED_SHAPE = auto()
    DEFERRED = auto()
    ASSUMED_SIZE = auto()
    ASSUMED_RANK = auto()


class Static(NamedTuple):
    symbol: str
    offset: int = 0


class Variable(Symbol):
    """A variable or named constant. A dummy procedure or procedure pointer is one too, with an `interface`.

    Beside Fortran's own, `attributes` has `dummy`, `result`, `assumed_length`, `deferred_length`, `equivalenced`,
    and `unseen` for the compiler's own, which are never finalised.
    """

    TRANSIENT = (*Symbol.TRANSIENT, "bounds", "length", "selector", "initial", "held_length", "cobounds")

    type: Type = datatypes.UNKNOWN
    type_spelling: str | None = None
    form = Form.EXPLICIT
    shape: Shape = ()
    lowers: Shape = ()
    attributes: tuple[str, ...] = ()
    intent: str | None = None
    interface: Interface | None = None
    constant: Constant | None = None
    """The value of a named constant, or the default of a component."""
    static: Static | None = None
    bounds: tuple[Expression, ...] = ()
    """What the variable's op must yield, in order."""
    corank = 0
    cobounds: tuple[Expression, ...] = ()
    """Lower and upper in turn, without the last upper. An allocatable has none."""
    known_cobounds: Shape = ()
    length: Expression | None = None
    """Of a string, if it is computed."""
    held_length: Variable | None = None
    """Holds the length of an allocatable or pointer string that is neither constant nor deferred."""
    initial: Constant | None = None
    """The initial value or target in its declaration."""
    selector: Expression | None = None
    """What an associate name stands for."""

    def has(self, attribute: str) -> bool:
        return attribute in self.attributes

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_box(self) -> bool:
        return self.interface is None and (self.has("allocatable") or self.has("pointer"))

    @property
    def has_coarrays(self) -> bool:
        return bool(self.corank or (self.type.derived and self.type.derived.has_coarrays))

    @property
    def is_scalar(self) -> bool:
        return not self.shape and self.form is not Form.ASSUMED_RANK


class Component(Variable):
    """The parent of an extension is its first component, with the attribute `parent`."""

    offset = 0
    passed: str | None = None
    """The name in `pass(name)`."""


class Interface:
    """A procedure's characteristics. An implicit interface has no `dummies`, and may not know what it is."""

    dummies: list[Variable] | None = None
    result: Variable | None = None
    is_subroutine = False
    attributes: tuple[str, ...] = ()
    """Of `pure`, `elemental`, `recursive` and `bind_c`."""

    def has(self, attribute: str) -> bool:
        return attribute in self.attributes

    @property
    def assumed_lengths(self) -> list[Variable]:
        """The dummies whose lengths follow the other arguments, since they may be unallocated and yet have one."""
        return [dummy for dummy in self.dummies or () if dummy.is_box and dummy.has("assumed_length")]


class Body(NamedTuple):
    """A procedure as printed IR, and those that it calls by their symbols."""

    text: str
    callees: dict[str, Procedure]


class Procedure(Symbol):
    """An abstract interface has no `symbol`."""

    TRANSIENT = (*Symbol.TRANSIENT, "scope")

    symbol = ""
    is_internal = False
    scope: Scope | None = None
    """Only in the file that defines it."""
    body: Body | None = None
    heading: nodes.Subprogram | None = None
    """The interface body of a separate module procedure, which `module procedure` does not repeat."""

    def __init__(self, name: nodes.Name) -> None:
        super().__init__(name)
        self.interface = Interface()


class Generic(Symbol):
    hidden: Symbol | None = None
    """The specific procedure or derived type of the same name."""

    def __init__(self, name: nodes.Name) -> None:
        super().__init__(name)
        self.specifics: list[Symbol] = []


class Binding(NamedTuple):
    """A specific type-bound procedure. A deferred one's `procedure` only gives its interface."""

    slot: int
    procedure: Procedure
    attributes: tuple[str, ...]
    passed: str | None
    module: str | None


class DerivedType(Symbol):
    symbol = ""
    parent: DerivedType | None = None
    attributes: tuple[str, ...] = ()
    """Of `abstract`, `sequence`, `bind`, and `address` for C's pointers."""
    size = 0
    alignment = 1
    breadth = 0
    """How many components it has, counting those within the ones that are not allocatable or pointers."""
    is_defined = False
    default: Constant | None = None
    has_coarrays = False
    holds_locks = False
    has_allocatables = False
    has_targets = False
    """Whether its default points a pointer at something."""

    def __init__(self, name: nodes.Name) -> None:
        super().__init__(name)
        self.components: list[Component] = []
        self.named_components: dict[str, Component] = {}
        """With the inherited ones, whose offsets hold here too."""
        self.bindings: dict[str, Binding] = {}
        """By name and in the order of their slots, with those that are inherited."""
        self.generics: dict[str, list[str]] = {}
        self.finalizers: list[Procedure] = []

    @property
    def has_locks(self) -> bool:
        """Whether it is a lock or an event, or holds one outside any coarray."""
        return self.holds_locks or (self.module == "iso_fortran_env" and self.name != "team_type")

    @property
    def is_parallel(self) -> bool:
        return self.has_coarrays or self.has_locks

    def same_as(self, other: DerivedType) -> bool:
        return self is other or self.symbol == other.symbol

    def lineage(self) -> Iterator[DerivedType]:
        """This type, and then each of its ancestors."""
        ancestor: DerivedType | None = self
        while ancestor is not None:
            yield ancestor
            ancestor = ancestor.parent

    def extends(self, other: DerivedType) -> bool:
        return any(each.same_as(other) for each in self.lineage())

    def component(self, name: str) -> Component | None:
        return self.named_components.get(name)

    @property
    def flat_components(self) -> list[Component]:
        """In the order of a structure constructor: the inherited ones in place of the parent."""
        return [*self.parent.flat_components, *self.components[1:]] if self.parent else self.components


class Namelist(Symbol):
    def __init__(self, name: nodes.Name) -> None:
        super().__init__(name)
        self.members: list[Variable] = []


class IntrinsicName(Symbol):
    """A name that is declared `intrinsic`, or a procedure of an intrinsic module."""

    origin: str | None = None


class StatementFunction(Symbol):
    is_expanding = False

    def __init__(self, name: nodes.Name, result: Type, dummies: list[Variable], body: nodes.Expression, scope: Scope):
        super().__init__(name)
        self.result = result
        self.dummies = dummies
        self.body = body
        self.scope = scope


class Alias(Symbol):
    """A name for a value: a statement function's dummy, or the counter of an implied `do` that is being folded."""

    def __init__(self, name: nodes.Name, value: Expression) -> None:
        super().__init__(name)
        self.value = value


class Ambiguous(Symbol):
    """A name that two modules give different meanings, which is an error only if it is used."""


def may_be_finalised(kind: Type) -> bool:
    pending, seen = [kind], set()
    while pending:
        kind = pending.pop()
        if kind.is_polymorphic or (kind.derived and kind.derived.finalizers):
            return True
        if kind.derived and kind.derived.symbol not in seen:
            seen.add(kind.derived.symbol)
            pending += [each.type for each in kind.derived.components if not each.has("pointer")]
    return False


def is_unknown(symbol: Symbol | None) -> bool:
    return isinstance(symbol, Variable) and symbol.type.category is Category.UNKNOWN


def made_name(name: str, like: nodes.Node | None = None) -> nodes.Name:
    return nodes.Name(name, name, start=like.start if like else 0, end=like.start if like else 0)
