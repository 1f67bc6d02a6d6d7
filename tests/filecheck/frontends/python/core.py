# RUN: xopt %s | filecheck %s
from loopwright.frontends.python.native import I32, Closure, Record, thread_local

# CHECK: prog.global "lw_core_count" <size = 4, initial = "\07\00\00\00", flags = [thread_local]>
count: I32 = thread_local(7)


class Pair(Record):
    first: I32
    second: float


# CHECK-LABEL: prog.procedure "lw_core_second_of"
# CHECK:         prog.view({{.*}}!prog.record<"Pair", 16, 8>
# CHECK-NEXT:    prog.component "second"({{.*}}<offset = 8>
# CHECK:         prog.call "core._same"
def second_of(pair: Pair) -> float:
    return _same(pair.second)


# CHECK-LABEL: prog.procedure "lw_core_tail"
# CHECK-NEXT:    "result" <storage = "argument", position = 0, passing = "reference">
# CHECK:         "text" <storage = "argument", position = 1, passing = "value"> : !prog.ref<!prog.address>
# CHECK-NEXT:    "text" <storage = "argument", position = 2, passing = "value"> : !prog.ref<i64>
def tail(text: bytes) -> bytes:
    return text[1:]


# CHECK-LABEL: prog.procedure "lw_core_invoke"
# CHECK:         %[[WORK:.*]] = prog.load({{.*}}) : !prog.procedure
# CHECK:         prog.call ""(%{{.*}}, %[[WORK]]) {{.*}}indirect
def invoke(work: Closure[[int], None]) -> None:
    work(1)


# CHECK-LABEL: prog.procedure "core._same" {{.*}}private
def _same(value: float) -> float:
    return value
