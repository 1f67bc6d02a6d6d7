"""Finds and parses modules, and says what a name means in each."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.datatypes import Datatypes
from loopwright.frontends.sac.objects import note_changes
from loopwright.frontends.sac.parser import Parser
from loopwright.frontends.sac.preprocessor import Preprocessor
from loopwright.frontends.sac.tokens import Token
from loopwright.support.settings import Reading
from loopwright.support.source import SourceFile

_LIBRARY = Path(__file__).parent / "library"
_PARTS = {
    "StdIO": "ArrayIO ScalarIO ComplexIO File TermFile SysErr RuntimeError",
    "Array": "ArrayBasics ArrayArith ArrayTransform ArrayTransformApl ArrayReduce ScalarArith Bool Bits Constants",
    "Math": "MathArray",
    "Complex": "ComplexBasics ComplexScalarArith ComplexArrayArith ComplexArrayBasics ComplexMath",
    "Rand": "Random",
    "Benchmarking": "Interval",
    "RTimer": "RTClock MTClock",
}
_HOMES = {part: home for home, parts in _PARTS.items() for part in parts.split()}


class Modules:
    def __init__(self, file: SourceFile, reading: Reading) -> None:
        self.files: list[SourceFile] = []
        self.types = Datatypes()
        self.loaded: dict[str, nodes.Module] = {}
        self._reading = reading
        self._folders = (Path(file.path).parent, *reading.include_folders)
        self.objects: dict[str, nodes.Module] = {}
        """Each with its home, in the order in which they are made."""
        self.main = self._parsed("", file, is_library=False)
        note_changes(list(self.loaded.values()))
        for module in self.loaded.values():
            for function in () if module.is_library else (each for own in module.functions.values() for each in own):
                _check_names(function, {*self.objects, *nodes.STREAMS})

    def _parsed(self, name: str, file: SourceFile, *, is_library: bool) -> nodes.Module:
        module = self.loaded[name] = nodes.Module(name, is_library=is_library)
        self.files += [] if is_library else [file]
        tokens = Preprocessor(Reading() if is_library else self._reading, self.files).tokens(file)
        end = Token("end", "the end of the file", file, len(file.content.rstrip()))
        Parser([*tokens, end], module).parse()
        clashes = [name for name, kind in module.typedefs.items() if self.types.typedefs.setdefault(name, kind) != kind]
        clashes += [name for name, own in module.structs.items() if self.types.structs.setdefault(name, own) != own]
        if clashes:
            raise tokens[0].refusal("unsupported", f"two modules define the type '{clashes[0]}' differently")
        for used, _, _ in module.uses:
            self.named(used.text, used)
        # Whether a call changes its arguments must be known beforehand, and only the user's modules have such calls.
        for call in () if is_library else nodes.walk([each for listed in module.functions.values() for each in listed]):
            if isinstance(call, nodes.Call) and call.module and self._path_of(call.module, self._folders):
                self.named(call.module, call.at)
        for alias in module.objects:
            if self.objects.setdefault(alias, module) is not module:
                raise tokens[0].refusal("unsupported", f"two modules define the object '{alias}'")
        return module

    def _path_of(self, name: str, folders: Iterable[Path]) -> Path | None:
        return next((path for folder in folders if (path := folder / f"{name}.sac").is_file()), None)

    def named(self, name: str, at: Token) -> nodes.Module:
        if name not in self.loaded:
            if path := self._path_of(name, (*self._folders, _LIBRARY)):
                return self._parsed(name, SourceFile.read(path), is_library=path.parent == _LIBRARY)
            if name not in _HOMES:
                raise at.refusal("unknown-module", f"cannot find the module '{name}'; name its folder with -I")
            self.loaded[name] = self.named(_HOMES[name], at)
        return self.loaded[name]

    def instances(self, name: str, module: nodes.Module) -> list[nodes.Function]:
        """The module's own come first. Of the modules that it names, what they import counts too."""
        found: list[nodes.Function] = []
        reached = [module]
        for each in reached:
            found += each.functions.get(name, [])
            for used, how, taken in each.uses:
                other = self.loaded[used.text]
                is_seen = (how == "import" or each is module) and taken.has(name)
                is_seen &= any(names.has(name) for names in other.exports)
                if is_seen and not any(other is known for known in reached):
                    reached.append(other)
        return found


def _check_names(function: nodes.Function, known: set[str]) -> None:
    """Finds a misspelt variable even where no call leads. Types and shapes are checked only where they are known."""
    everything = list(nodes.walk(function))
    known |= {name for each in everything if isinstance(each, nodes.Assignment) for name in each.names}
    known |= {*function.bound_names, *(name for kind in function.results for name in kind.names)}
    for each in everything:
        known |= {each.vector or "", *(each.components or ())} if isinstance(each, nodes.Generator) else set()
    for each in everything:
        if isinstance(each, nodes.Name) and each.name not in known:
            raise each.at.refusal("undefined", f"'{each.name}' is not defined")
