"""A layer of the lifter: lambdas, and functions that are handed on by name."""

from __future__ import annotations

from dataclasses import replace

from loopwright.dialects.prog import LoopOp, Span
from loopwright.frontends.cxx.lifting.containers import ContainerLifter
from loopwright.frontends.cxx.lifting.objects import Alias, Bundle, Cell, Closure, Frame, Meaning, Register, Unliftable
from loopwright.frontends.cxx.syntax.tree import FUNCTIONS, VARIABLES, Kind, Node


class ClosureLifter(ContainerLifter):
    """A lambda's body works on the variables themselves, so what it holds copies of must not change."""

    is_defining = False
    """An alias is being built, which holds only if nothing changes what is read now."""

    def _evaluate(self, node: Node) -> Meaning:
        if node.kind == Kind.LAMBDA and not self.rules.keeps_text:
            return self._made_here(node)
        if node.kind == Kind.NAME and node.referenced is not None and node.referenced.kind == Kind.FUNCTION:
            return Closure(node.referenced)
        if (
            node.kind == Kind.CALL
            and node.type.is_closure
            and [each.type.key for each in node.children] == [node.type.key]
        ):
            if node.referenced is None or node.referenced.kind == Kind.CONSTRUCTOR:
                return self.value(node.children[0])
        return super()._evaluate(node)

    def _outside(self, declaration: Node, node: Node) -> Meaning:
        return (
            self._made_earlier(declaration, node)
            if declaration.type.is_closure
            else super()._outside(declaration, node)
        )

    def callee_of(self, call: Node) -> Node | None:
        if call.referenced is not None and call.referenced.kind in FUNCTIONS:
            return call.referenced
        pointer = call.children[0].bare if call.children else call
        variable = (pointer.children[0] if pointer.is_unary("*") else pointer).variable
        bound = self.frame.bindings.get(variable) if variable else None
        held = bound.meaning if isinstance(bound, Alias) else bound.value if isinstance(bound, Register) else bound
        return held.function if isinstance(held, Closure) else None

    def lambda_frame(self, call: Node, function: Node) -> Frame:
        closure = self.value(call.arguments[0]) if len(call.arguments) > len(function.arguments) else None
        if not isinstance(closure, Closure) or closure.frame is None:
            raise Unliftable(call, "a call of this lambda")
        return Frame(function, self.frame.depth + 1, closure.frame.this, dict(closure.frame.bindings))

    def _made_here(self, made: Node) -> Closure:
        for name in _copied_by(made):
            if _is_constant(name, self.frame) or self._is_counter(name):
                continue
            meaning = self.evaluate(name)
            is_checked = not isinstance(meaning, Register) and not (
                isinstance(meaning, Bundle) and not meaning.variable
            )
            if not (self.is_defining and is_checked) or name.type.is_array or name.type.is_closure:
                raise Unliftable(made, "a lambda that holds a copy")
            self.read(meaning, name)
        return Closure(frame=replace(self.frame, bindings=dict(self.frame.bindings)))

    def _is_counter(self, name: Node) -> bool:
        """Of a loop around the lambda, whose body cannot change it."""
        bound, op = self.frame.bindings.get(name.referenced or name), self.builder.block.parent_op()
        while op is not None and not (isinstance(op, LoopOp) and isinstance(bound, Cell) and op.counter is bound.place):
            op = op.parent_op()
        return op is not None

    def _made_earlier(self, holder: Node, mention: Node) -> Closure:
        own = Frame(self.own_frame.function)
        if not self.unit.fields_of(holder.type):
            return Closure(frame=own)
        inside = holder.initializer.walk() if holder.initializer and holder in own.usage.declared else ()
        made = next((each for each in inside if each.kind == Kind.LAMBDA and each.type.key == holder.type.key), None)
        # A lambda around the nest may have copies of its own of those variables, or not know them at all.
        around = next((each for each in self.interface.statements[0].ancestors() if each.kind == Kind.LAMBDA), None)
        if made is None or holder.is_static_storage or (around is not None and holder.offset < around.offset):
            raise Unliftable(mention, "a call of this lambda")
        if not all(_is_constant(name, own) for name in _copied_by(made)):
            raise Unliftable(mention, "a lambda that holds a copy")
        return Closure(frame=own)


def _is_constant(name: Node, frame: Frame) -> bool:
    variable = name.variable
    return variable is not None and variable.type.scalar is not None and frame.usage.is_fixed(variable)


def _copied_by(made: Node) -> list[Node]:
    """The mentions, in a lambda's body, of the variables that it captures by value."""
    extent, text, body = made.span, made.unit.text, made.body
    if extent is None or body is None or not text.code.startswith(b"[", extent.start):
        raise Unliftable(made, "this lambda")
    listed = text.code_in(Span(extent.start, text.closing(extent.start)))[1:-1].replace(" ", "").split(",")
    if any(len(each) > 1 and not each.removeprefix("&").isidentifier() for each in listed):
        raise Unliftable(made, "a lambda with these captures")

    def is_copied(variable: Node | None) -> bool:
        if variable is None or variable.kind not in (*VARIABLES, Kind.OTHER_DECLARATION) or variable.is_static_storage:
            return False
        is_shared = f"&{variable.spelling}" in listed or ("&" in listed and variable.spelling not in listed)
        return not is_shared and variable.offset not in range(*extent)

    return [each for each in body.walk() if each.kind == Kind.NAME and is_copied(each.referenced)]
