"""What is known of onnxoptimizer's passes, which onnxsim runs too."""

#: These mostly prepare for the others, or tidy up after them.
BROAD = [
    "eliminate_common_subexpression",
    "eliminate_duplicate_initializer",
    "eliminate_identity",
    "eliminate_unused_initializer",
    "eliminate_deadend",
    "extract_constant_to_initializer",
]
AIMS = {
    "eliminate_consecutive_idempotent_ops": ["sameTwice"],
    "eliminate_if_with_const_cond": ["constantBranch"],
    "eliminate_nop_cast": ["idleView"],
    "eliminate_nop_concat": ["idlePart"],
    "eliminate_nop_dropout": ["dropoutOfNothing", "idleNode"],
    "eliminate_nop_expand": ["idleView"],
    "eliminate_nop_flatten": ["idleView"],
    "eliminate_nop_monotone_argmax": ["monotoneThenArgMax"],
    "eliminate_nop_pad": ["idlePart"],
    "eliminate_nop_reshape": ["idleView"],
    "eliminate_nop_split": ["idlePart"],
    "eliminate_nop_transpose": ["idleView"],
    "eliminate_nop_with_unit": ["neutralScalar", "unitOperand"],
    "eliminate_shape_gather": ["gatheredSides", "partOfShape"],
    "eliminate_slice_after_shape": ["partOfShape"],
    "fuse_add_bias_into_conv": ["convShift"],
    "fuse_bn_into_conv": ["convBatchNorm", "convTransposeBatchNorm"],
    "fuse_concat_into_reshape": ["viewOfBatch"],
    "fuse_consecutive_concats": ["nestedConcat"],
    "fuse_consecutive_log_softmax": ["logOfSoftmax"],
    "fuse_consecutive_reduce_unsqueeze": ["reduceThenUnsqueeze"],
    "fuse_consecutive_slices": ["slicesOfOtherAxes"],
    "fuse_consecutive_squeezes": ["squeezedTwice"],
    "fuse_consecutive_transposes": ["twoTransposes"],
    "fuse_consecutive_unsqueezes": ["unsqueezedTwice"],
    "fuse_matmul_add_bias_into_gemm": ["transposedProductBias"],
    "fuse_pad_into_conv": ["padThenConv"],
    "fuse_pad_into_pool": ["filledPadThenWindow"],
    "fuse_qkv": ["threeProjections"],
    "fuse_transpose_into_gemm": ["transposedGemm"],
    "rewrite_where": ["negatedCondition"],
    "replace_einsum_with_matmul": ["productAsEinsum"],
    "adjust_slice_and_matmul": ["sliceThenMatMul"],
}


def switches_of(passes: list[str]) -> list[str]:
    """Blame takes the first that cures, and removing an idle node often just brings another pass's pattern together."""
    narrow = sorted((name for name in passes if name not in BROAD), key=lambda name: "_nop_" in name)
    return [*narrow, *(name for name in BROAD if name in passes)]
