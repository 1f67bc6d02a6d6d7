"""The part of libclang's C interface that the frontend uses.

The package's own bindings lack several of these functions, and fail on text that is not UTF-8.
"""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_longlong, c_uint, c_ulong, c_void_p, py_object
from importlib.util import find_spec
from pathlib import Path
from typing import Any


class Cursor(Structure):
    _fields_ = (("kind", c_int), ("extra", c_int), ("first", c_void_p), ("second", c_void_p), ("third", c_void_p))


class Type(Structure):
    _fields_ = (("kind", c_int), ("first", c_void_p), ("second", c_void_p))


class Location(Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("code", c_uint))


class Range(Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("start", c_uint), ("end", c_uint))


class RangeList(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(Range)))


class String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class UnsavedFile(Structure):
    _fields_ = (("path", c_char_p), ("content", c_char_p), ("size", c_ulong))


_ChildVisitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, py_object)
_MemberVisitor = ctypes.CFUNCTYPE(c_int, Cursor, py_object)
_InclusionVisitor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint, py_object)
_PLACE = (Location, POINTER(c_void_p), c_void_p, c_void_p, POINTER(c_uint))

# Each row is a result, the arguments, and the functions that have them.
_SIGNATURES: list[tuple[Any, tuple[Any, ...], str]] = [
    (c_void_p, (c_int, c_int), "createIndex"),
    (
        c_void_p,
        (c_void_p, c_char_p, POINTER(c_char_p), c_int, POINTER(UnsavedFile), c_uint, c_uint),
        "parseTranslationUnit",
    ),
    (None, (c_void_p,), "disposeIndex disposeTranslationUnit disposeDiagnostic EvalResult_dispose"),
    (Cursor, (c_void_p,), "getTranslationUnitCursor"),
    (c_int, (c_void_p,), "getNumDiagnostics getDiagnosticSeverity EvalResult_getKind EvalResult_isUnsignedInt"),
    (c_longlong, (c_void_p,), "EvalResult_getAsLongLong"),
    (c_ulong, (c_void_p,), "EvalResult_getAsUnsigned"),
    (c_double, (c_void_p,), "EvalResult_getAsDouble"),
    (c_void_p, (c_void_p, c_uint), "getDiagnostic"),
    (c_void_p, (c_void_p, c_char_p), "getFile"),
    (Location, (c_void_p,), "getDiagnosticLocation"),
    (Location, (c_void_p, c_void_p, c_uint), "getLocationForOffset"),
    (String, (c_void_p,), "getDiagnosticSpelling getFileName"),
    (POINTER(RangeList), (c_void_p, c_void_p), "getSkippedRanges"),
    (None, (POINTER(RangeList),), "disposeSourceRangeList"),
    (None, (c_void_p, _InclusionVisitor, py_object), "getInclusions"),
    (c_char_p, (String,), "getCString"),
    (None, (String,), "disposeString"),
    (c_uint, (Cursor, _ChildVisitor, py_object), "visitChildren"),
    (c_uint, (Type, _MemberVisitor, py_object), "Type_visitFields visitCXXBaseClasses visitCXXMethods"),
    (String, (Cursor,), "getCursorSpelling"),
    (Range, (Cursor,), "getCursorExtent"),
    (Location, (Cursor,), "getCursorLocation"),
    (Type, (Cursor,), "getCursorType getCursorResultType getEnumDeclIntegerType"),
    (c_void_p, (Cursor,), "Cursor_Evaluate"),
    (c_longlong, (Cursor,), "Cursor_getOffsetOfField getEnumConstantDeclValue"),
    (c_longlong, (Cursor, Cursor), "getOffsetOfBase"),
    (Cursor, (Cursor, c_uint), "Cursor_getArgument"),
    (c_int, (Cursor, c_uint), "Cursor_getTemplateArgumentKind"),
    (Type, (Cursor, c_uint), "Cursor_getTemplateArgumentType"),
    (c_longlong, (Cursor, c_uint), "Cursor_getTemplateArgumentValue"),
    (
        Cursor,
        (Cursor,),
        "getCursorReferenced getCursorDefinition getCanonicalCursor getCursorSemanticParent "
        "getSpecializedCursorTemplate Cursor_getVarDeclInitializer",
    ),
    (
        c_int,
        (Cursor,),
        "getCursorBinaryOperatorKind getCursorUnaryOperatorKind Cursor_getNumArguments Cursor_isBitField "
        "Cursor_hasVarDeclGlobalStorage Cursor_isVariadic CXXMethod_isStatic CXXMethod_isVirtual CXXMethod_isConst "
        "CXXMethod_isDefaulted getCXXAccessSpecifier isVirtualBase Cursor_isAnonymousRecordDecl "
        "Cursor_isInlineNamespace Cursor_getNumTemplateArguments isInvalidDeclaration "
        "getCursorLinkage getCursorTLSKind CXXConstructor_isCopyConstructor CXXConstructor_isMoveConstructor "
        "CXXConstructor_isDefaultConstructor Cursor_hasVarDeclExternalStorage",
    ),
    (Location, (Range,), "getRangeStart getRangeEnd"),
    (None, _PLACE, "getExpansionLocation getFileLocation"),
    (c_int, (Location,), "Location_isInSystemHeader"),
    (Type, (Type,), "getCanonicalType getUnqualifiedType getPointeeType getArrayElementType getElementType"),
    (Type, (Type, c_uint), "Type_getTemplateArgumentAsType"),
    (String, (Type,), "getTypeSpelling"),
    (Cursor, (Type,), "getTypeDeclaration"),
    (c_longlong, (Type,), "Type_getSizeOf Type_getAlignOf getArraySize"),
    (
        c_int,
        (Type,),
        "isConstQualifiedType isVolatileQualifiedType isRestrictQualifiedType isPODType Type_getNumTemplateArguments",
    ),
]


def _package_folder() -> Path:
    package = find_spec("clang")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "native"


class _Library:
    """Each function under its name without `clang_`."""

    def __init__(self, path: Path) -> None:
        shared = ctypes.CDLL(str(path))
        for result, arguments, names in _SIGNATURES:
            for name in names.split():
                function = shared[f"clang_{name}"]
                function.restype, function.argtypes = result, arguments
                setattr(self, name, function)


# It would parse on a thread of its own, whose stack deep input overflows.
os.environ.setdefault("LIBCLANG_NOTHREADS", "1")
RESOURCE_FOLDER = _package_folder() / "resource"
clang: Any = _Library(_package_folder() / "libclang.so")


def text_of(string: String) -> str:
    text = os.fsdecode(clang.getCString(string) or b"")
    clang.disposeString(string)
    return text


def _collect(cursor: Cursor, *rest: Any) -> int:
    rest[-1].append(cursor)
    return 1


_collect_children, _collect_members = _ChildVisitor(_collect), _MemberVisitor(_collect)


def children_of(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    clang.visitChildren(cursor, _collect_children, found)
    return found


def members_of(visit: Any, record: Type) -> list[Cursor]:
    found: list[Cursor] = []
    visit(record, _collect_members, found)
    return found


def included_files(unit: int) -> list[int]:
    found: list[int] = []
    clang.getInclusions(unit, _InclusionVisitor(lambda file, *_: found.append(file)), None)
    return found


def file_and_offset(location: Location, written: bool = False) -> tuple[int | None, int]:
    """Inside a macro that is where it is called; or, if `written`, where its argument stands."""
    file, offset = c_void_p(), c_uint()
    (clang.getFileLocation if written else clang.getExpansionLocation)(location, file, None, None, offset)
    return file.value, offset.value
