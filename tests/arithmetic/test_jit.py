"""What `jit.py` relies on outside numba's stable interface. A failure here says what a new numba has changed."""

import re

import numba
import numpy as np
import pytest

from pathtrace.arithmetic import jit


def total(values):
    found = 0.0
    for index in range(len(values)):
        found += values[index]
    return found


def mean_of_first_row(table):
    return total(table[0]) / table.shape[1]


def compiled(function, digest=b"", before_compiling=lambda: None):
    steps = {total: jit.StepBody(total, frozenset({"reassoc"}))}
    return jit.compile_on_call(function, steps, digest, before_compiling)


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def code(cache):
    """The LLVM code of a kernel that calls a step, which is then in the cache."""
    kernel = compiled(mean_of_first_row)
    assert kernel(np.array([[1.0, 2.0]])) == 1.5
    [text] = kernel.inspect_llvm().values()
    return text


def test_nrt_leaves_out_the_runtime_that_counts_references(code):
    with_runtime = numba.njit(lambda values: values[0])
    with_runtime(np.ones(1))
    assert "@NRT_" in "".join(with_runtime.inspect_llvm().values())
    assert "@NRT_" not in code


def test_no_cfunc_wrapper_leaves_out_the_entry_point_for_c(code):
    definitions = re.findall(r"^define .*", code, re.MULTILINE)
    assert any("cpython" in line for line in definitions)
    assert not any("cfunc" in line for line in definitions)


def test_forceinline_marks_a_step_and_leaves_no_call_of_it(code):
    step = numba.njit(forceinline=True)(lambda x: x)
    step(1)
    assert "alwaysinline" in "".join(step.inspect_llvm().values())
    assert not re.search(r"call .*total", code)


def test_the_freedom_of_a_step_does_not_spread_to_its_kernel(code):
    assert "fadd reassoc" in code
    assert set(re.findall(r"fdiv (\w+)", code)) == {"double"}


def test_the_cache_goes_by_qualified_name_and_only_a_miss_is_announced(code):
    def refuse():
        raise LookupError("not in the cache")

    assert compiled(mean_of_first_row, b"", refuse)(np.ones((1, 2))) == 1
    with pytest.raises(LookupError, match="not in the cache"):
        compiled(mean_of_first_row, b"another digest", refuse)(np.ones((1, 2)))


def test_a_kernel_that_is_vectorised_by_its_own_code_is_kept_compact(code):
    kernel = jit.compile_on_call(mean_of_first_row, {}, b"compact", lambda: None, is_vectorised=True)
    assert kernel(np.array([[1.0, 2.0]])) == 1.5
    assert "optsize" in "".join(kernel.inspect_llvm().values()) and "optsize" not in code
