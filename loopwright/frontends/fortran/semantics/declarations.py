"""Reads a specification part, and makes a symbol for each name in it. `entities.py` works the symbols out later."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_lowercase
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.semantics import derived_types, entities, labels, procedures, statements
from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Generic, Namelist, Procedure, Symbol, Variable
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_ACCESS = ("public", "private")
_SHAREABLE = frozenset(["volatile", "asynchronous"])
"""Attributes that a scope may add to a variable of a module or host."""


def gather(
    lifter: Lifter, specification: Sequence[nodes.Item], body: Sequence[nodes.Item], unit: nodes.Unit | None = None
) -> None:
    """Fills the lifter's scope."""
    _Gatherer(lifter).run(specification, body, unit)


def data_statements(specification: Sequence[nodes.Item], body: Sequence[nodes.Item]) -> Iterator[nodes.Data]:
    """Those of a scope, which may also stand among its executable statements."""
    yield from (item for item in specification if isinstance(item, nodes.Data))
    for item, path in labels.nested_items(body):
        if isinstance(item, nodes.Data) and not any(isinstance(each, nodes.Block) for each in path):
            yield item


def _data_names(objects: Sequence[nodes.Expression]) -> Iterator[nodes.Name]:
    for each in objects:
        if isinstance(each, nodes.ImpliedDo):
            yield from _data_names(each.items)
        elif name := entities.root_of(each):
            yield name


def _note_entries(lifter: Lifter, unit: nodes.Subprogram) -> None:
    """Source output leaves `entry` statements alone, and so misses the names that they declare."""
    lifter.has_gaps |= lifter.is_source and any(
        isinstance(item, nodes.Entry) for item in (*unit.specification, *unit.body)
    )


class _Gatherer:
    def __init__(self, lifter: Lifter) -> None:
        self.lifter = lifter
        self.scope = lifter.scope
        self.said: dict[str, Declared] = {}

    def run(self, specification: Sequence[nodes.Item], body: Sequence[nodes.Item], unit: nodes.Unit | None) -> None:
        if isinstance(unit, nodes.Subprogram):
            _note_entries(self.lifter, unit)
            self._heading(unit)
        uses = [item for item in specification if isinstance(item, nodes.Use)]
        for use in uses:
            self.lifter.modules.use(use, uses)
        for item in specification:
            try:
                self._item(item)
            except Refusal as refusal:
                if not self.lifter.tolerates(refusal):
                    raise
                self.scope.is_incomplete = self.lifter.has_gaps = True
        for item in body:
            if isinstance(item, nodes.Executable):
                break
            self._note_unseen_text(item)
        for data in data_statements(specification, body):
            for name in _data_names([each for listed in data.sets for each in listed.objects]):
                self._about(name).imply("save", "initialised")
        if self.lifter.settings.openmp and not self.lifter.is_source:
            for name in statements.hook("openmp.threadprivate:names_in")(self.lifter, [*specification, *body]):
                self._about(name).imply("threadprivate")
        self._find_dummy_procedures(body)
        for declared in self.said.values():
            if (symbol := entities.symbol_for(self.lifter, declared)) is not None:
                self._add(symbol)
        for item in unit.procedures if unit else ():
            self._contained(item)

    def _about(self, name: nodes.Name) -> Declared:
        if name.name not in self.said:
            self.said[name.name] = Declared(name)
        return self.said[name.name]

    def _add(self, symbol: Symbol) -> None:
        present = self.scope.names.get(symbol.name)
        if isinstance(present, Generic) and isinstance(symbol, Procedure | DerivedType) and present.hidden is None:
            self._own_generic(symbol.name, symbol.node).hidden = symbol
            self.scope.declared.append(symbol)
            symbol.module = self.scope.module if self.scope.kind is Kind.MODULE else None
            return
        if present is not None and not self.lifter.has_gaps:
            origin = "" if present in self.scope.declared or not present.module else f" in the module {present.module}"
            self.lifter.refuse(symbol.node, "declaration", f"'{symbol.spelling}' is already declared{origin}")
        self.scope.add(symbol)

    def _heading(self, unit: nodes.Subprogram) -> None:
        if self.lifter.choices.saves_locals and self.scope.kind is Kind.PROCEDURE:
            is_pure = not {"pure", "elemental"}.isdisjoint(unit.prefixes) and "impure" not in unit.prefixes
            self.scope.saves_all = not is_pure and "recursive" not in unit.prefixes
        for name in unit.arguments:
            if isinstance(name, nodes.Name):
                if name.name in self.said:
                    self.lifter.refuse(name, "declaration", f"the argument '{name.spelling}' is repeated")
                self._about(name).imply("dummy")
        if unit.kind == "function":
            result = self._about(unit.result or unit.name)
            result.imply("result")
            result.type = unit.type

    def _note_unseen_text(self, item: nodes.Item) -> None:
        if isinstance(item, nodes.Unparsed) or (isinstance(item, nodes.Preprocessor) and item.keyword == "include"):
            self.scope.is_incomplete = True

    def _item(self, item: nodes.Item) -> None:
        match item:
            case nodes.TypeDeclaration() | nodes.ProcedureDeclaration():
                for entity in item.entities:
                    self._about(entity.name).declare(self.lifter, item, entity)
                    self._note_access(entity.name, item.attributes)
            case nodes.AttributeStatement():
                self._attribute_statement(item)
            case nodes.Implicit():
                self._implicit(item)
            case nodes.Import():
                self._import(item)
            case nodes.DerivedType():
                self._add(derived_types.declare(self.lifter, item))
                self._note_access(item.name, item.attributes)
            case nodes.Interface():
                self._interface(item)
            case nodes.Generic():
                self._extend_generic(item.name, item.specifics)
                self._note_access(item.name, item.attributes)
            case nodes.Enum():
                self._enumeration(item)
            case nodes.Common():
                for entity in (each for group in item.groups for each in group.entities):
                    self._about(entity.name).add(self.lifter, [nodes.Attribute("common")], entity)
            case nodes.Equivalence():
                for name in _data_names([each for listed in item.sets for each in listed.objects]):
                    self._about(name).imply("equivalenced")
            case nodes.Namelist():
                for group in item.groups:
                    self._namelist(group)
            case nodes.CrayPointer():
                self.lifter.not_covered(item, "Cray pointers")
            case _:
                self._note_unseen_text(item)

    def _note_access(self, name: nodes.Name, attributes: Sequence[nodes.Attribute]) -> None:
        for attribute in attributes:
            if attribute.name in _ACCESS:
                if self.scope.kind is not Kind.MODULE:
                    self.lifter.refuse(name, "declaration", f"only a module's names can be {attribute.name}")
                self.scope.access[name.name] = attribute.name

    def _attribute_statement(self, item: nodes.AttributeStatement) -> None:
        word = item.attribute.name
        if not item.entities and word in _ACCESS:
            self.scope.access[""] = word
        elif not item.entities and word == "save":
            self.scope.saves_all = True
        for entity in item.entities:
            name = entity.name
            if word in _ACCESS:
                self._note_access(name, [item.attribute])
            elif name.name.startswith("/"):
                continue  # Every common block is saved, and `storage.py` reads their binding names.
            elif word in _SHAREABLE and name.name not in self.said and self.scope.find(name.name):
                if word == "volatile" and getattr(self.scope.lookup(name.name), "corank", False):
                    self.lifter.refuse(name, "coarray", f"'{name.spelling}' is a coarray of another scope")
                self.lifter.not_covered(name, f"`{word}` for a variable of another scope")
            else:
                self._about(name).add(self.lifter, [item.attribute], entity)

    def _implicit(self, item: nodes.Implicit) -> None:
        if "type" in item.forbids:
            self.scope.implicit = dict.fromkeys(ascii_lowercase + "_$")
        self.scope.forbids_implicit_externals |= "external" in item.forbids
        for rule in item.rules:
            self.scope.implicit.update(dict.fromkeys(rule.letters, rule.type))

    def _import(self, item: nodes.Import) -> None:
        if item.mode in ("only", "none") and self.scope.imports is None:
            self.scope.imports = set()
        if not item.names and item.mode != "none":
            self.scope.imports = None
        elif self.scope.imports is not None:
            self.scope.imports.update(name.name for name in item.names)

    def _enumeration(self, item: nodes.Enum) -> None:
        previous: nodes.Name | None = None
        for entity in (each for line in item.body if isinstance(line, nodes.Enumerator) for each in line.entities):
            declared, at = self._about(entity.name), entity.name.start
            first = nodes.IntegerLiteral(0, start=at, end=at)
            following = previous and nodes.Binary("+", previous, nodes.IntegerLiteral(1), start=at, end=at)
            declared.type, declared.initial = nodes.TypeSpec("integer"), entity.initial or following or first
            declared.imply("parameter")
            previous = entity.name

    def _namelist(self, group: nodes.Group) -> None:
        assert group.name is not None
        present = self.scope.names.get(group.name.name)
        namelist = present if isinstance(present, Namelist) and present in self.scope.declared else Namelist(group.name)
        if namelist is not present:
            self._add(namelist)
        earlier, lifter = namelist.pending, self.lifter

        def list_members() -> None:
            if earlier:
                earlier()
            for entity in group.entities:
                member = lifter.scope.lookup(entity.name.name) or entities.imply(lifter, entity.name)
                if not isinstance(member, Variable) or member.constant or member.interface:
                    lifter.refuse(entity.name, "type", f"'{entity.name.spelling}' is not a variable")
                namelist.members.append(member)

        entities.postpone(lifter, namelist, list_members)

    def _interface(self, item: nodes.Interface) -> None:
        specifics = []
        for member in item.body:
            if isinstance(member, nodes.ProcedureDeclaration):
                specifics += [entity.name for entity in member.entities]
            elif isinstance(member, nodes.Subprogram):
                specifics.append(member.name)
                procedure = procedures.declare(self.lifter, member, is_interface=True, is_abstract=item.abstract)
                self._about(member.name).give_body(self.lifter, procedure)
            else:
                self._note_unseen_text(member)
        if item.name is not None:
            self._extend_generic(item.name, specifics)

    def _own_generic(self, name: str, mention: nodes.Node) -> Generic:
        """The scope's own generic of this name, which starts as a copy of one from a module."""
        present = self.scope.names.get(name)
        if isinstance(present, Generic) and present in self.scope.declared:
            return present
        generic = Generic(nodes.Name(name, name, start=mention.start, end=mention.end))
        if isinstance(present, Generic):
            generic.specifics, generic.hidden = [*present.specifics], present.hidden
        elif isinstance(present, Procedure | DerivedType):
            generic.hidden = present
        elif present is not None and not self.lifter.has_gaps:
            self.lifter.refuse(mention, "declaration", f"'{name}' is already declared")
        self.scope.add(generic)
        return generic

    def _extend_generic(self, name: nodes.Name, specifics: Sequence[nodes.Name]) -> None:
        generic = self._own_generic(name.name, name)
        entities.postpone(self.lifter, generic, partial(self._list_specifics, generic, generic.pending, specifics))

    def _list_specifics(self, generic: Generic, earlier: entities.Work | None, names: Sequence[nodes.Name]) -> None:
        if earlier:
            earlier()
        for name in names:
            found = self.scope.find(name.name)
            found = found.hidden if isinstance(found, Generic) else found
            if not isinstance(found, Procedure) and not (isinstance(found, Variable) and found.settle().interface):
                self.lifter.refuse(name, "undeclared", f"there is no procedure '{name.spelling}'")
            generic.specifics.append(found)

    def _find_dummy_procedures(self, body: Sequence[nodes.Item]) -> None:
        """Old programs call a dummy without declaring it external."""
        bare = (["dummy"], ["dummy", "absent"])
        plain = {name: each for name, each in self.said.items() if each.attributes in bare and each.is_plain}
        for node in (each for item in body for each in nodes.walk(item)) if plain else ():
            if isinstance(node, nodes.Apply) and not any(isinstance(each, nodes.Range) for each in node.arguments):
                called = node.base
            elif isinstance(node, nodes.Call):
                called = node.procedure
            else:
                continue
            if isinstance(called, nodes.Name) and called.name in plain:
                plain[called.name].imply("external")

    def _contained(self, item: nodes.Item) -> None:
        if not isinstance(item, nodes.Subprogram):
            self._note_unseen_text(item)
            return
        _note_entries(self.lifter, item)
        procedure = procedures.declare(self.lifter, item)
        self.scope.bodies[item] = procedure
        declared = self.scope.find(procedure.name)
        declared = declared.hidden if isinstance(declared, Generic) else declared
        if not procedures.is_separate(item) or not isinstance(declared, Procedure):
            self._add(procedure)
        elif item.kind != "procedure":
            self.scope.checks.append(partial(procedures.check_separate, self.lifter, declared, procedure))
