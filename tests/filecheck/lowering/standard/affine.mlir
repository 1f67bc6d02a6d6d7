// RUN: xopt %s -p convert-affine-to-scf | filecheck %s

// CHECK-LABEL: @symbolic_and_many_valued_bounds(
// CHECK-SAME:    %[[N:.*]]: index, %[[TILE:.*]]: index)
// CHECK:         %[[FIRST:.*]] = arith.maxsi %[[TILE]], %{{.*}} : index
// CHECK:         %[[TILE_END:.*]] = arith.addi %[[TILE]], %{{.*}} overflow<nsw>
// CHECK-NEXT:    %[[END:.*]] = arith.minsi %[[N]], %[[TILE_END]]
// CHECK-NEXT:    %[[STEP:.*]] = arith.constant 2
// CHECK-NEXT:    scf.for %[[I:.*]] = %[[FIRST]] to %[[END]] step %[[STEP]]
// CHECK-NEXT:      "test.op"(%[[I]])
func.func @symbolic_and_many_valued_bounds(%n: index, %tile: index) {
  "affine.for"(%tile, %tile, %n) <{
    lowerBoundMap = affine_map<(d0) -> (d0, 1)>, upperBoundMap = affine_map<(d0)[s0] -> (s0, d0 + 32)>,
    step = 2 : index, operandSegmentSizes = array<i32: 1, 2, 0>
  }> ({
  ^body(%i: index):
    "test.op"(%i) : (index) -> ()
    "affine.yield"() : () -> ()
  }) : (index, index, index) -> ()
  return
}

// CHECK-LABEL: @remainder_is_never_negative(
// CHECK:         %[[QUOTIENT:.*]] = arith.floordivsi %[[I:.*]], %[[FOUR:.*]] :
// CHECK-NEXT:    %[[WHOLE:.*]] = arith.muli %[[QUOTIENT]], %[[FOUR]]
// CHECK-NEXT:    %[[REST:.*]] = arith.subi %[[I]], %[[WHOLE]]
// CHECK-NEXT:    return %[[REST]]
func.func @remainder_is_never_negative(%i: index) -> index {
  %rest = affine.apply affine_map<(d0) -> (d0 mod 4)>(%i)
  return %rest : index
}

// CHECK-LABEL: @condition_with_a_result(
// CHECK:         arith.cmpi sge
// CHECK:         arith.cmpi eq
// CHECK-NEXT:    %[[BOTH:.*]] = arith.andi
// CHECK-NEXT:    %[[CHOSEN:.*]] = scf.if %[[BOTH]] -> (index)
// CHECK:         return %[[CHOSEN]]
func.func @condition_with_a_result(%i: index, %n: index) -> index {
  %chosen = "affine.if"(%i, %n) <{condition = affine_set<(d0)[s0] : (d0 - 1 >= 0, d0 - s0 == 0)>}> ({
    "affine.yield"(%i) : (index) -> ()
  }, {
    "affine.yield"(%n) : (index) -> ()
  }) : (index, index) -> index
  return %chosen : index
}
