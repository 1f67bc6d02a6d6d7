"""Makes core IR easy to schedule."""

PASSES = {
    "specialise-callbacks": "callbacks:SpecialiseCallbacksPass",
    "inline-calls": "inline:InlineCallsPass",
    "make-automatic": "work_arrays:MakeAutomaticPass",
    "resolve-pointers": "pointers:ResolvePointersPass",
    "separate-counters": "counters:SeparateCountersPass",
    "fold-associations": "associations:FoldAssociationsPass",
    "open-blocks": "blocks:OpenBlocksPass",
    "expose-fields": "polymorphic_fields:ExposeFieldsPass",
    "split-records": "records:SplitRecordsPass",
    "defer-stops": "assertions:DeferStopsPass",
    "structure-skips": "skips:StructureSkipsPass",
    "reroll-loops": "rerolling:RerollLoopsPass",
    "forward-sizes": "scalars:ForwardSizesPass",
    "expand-tables": "tables:ExpandTablesPass",
    "infer-density": "density:InferDensityPass",
    "fuse-multiply-add": "multiply_add:FuseMultiplyAddPass",
    "recognise-extrema": "extrema:RecogniseExtremaPass",
    "merge-updates": "single_updates:MergeUpdatesPass",
    "separate-terms": "costly_terms:SeparateTermsPass",
}
