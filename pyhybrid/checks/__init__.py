"""The kernels against plain torch, for `doctor` and for the tests. It needs torch alone."""
