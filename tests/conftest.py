import gc
import re

import pytest

from pathtrace.arithmetic.compiling import Kernel

# The tests are of the compiled kernels, but for those in tests/arithmetic/test_compiling.py.
Kernel.patience = 0
# Searching the libraries' many lasting objects for garbage would take a good part of the run.
gc.set_threshold(100_000)

# The longest cases of tests whose other cases stay in the quick tier. A whole test carries the mark itself.
SLOW_CASES = {
    "test_the_steps_for_large_planes_on_the_reference_cases": "zero-columns|wide|two-horizontal|sum-column|d7",
    "test_every_float_step_of_a_reference_case_is_the_exact_step": "enet-wide|zero-columns|d7",
    "test_a_definite_program": "^1$",
    "test_the_corner_of_wide_data": "options[02]",
    "test_reference_cases": "^2$",
    "test_units": "enet.*large|zero-columns|enet-(two-horizontal|sum-column)",
    "test_numbers_that_are_not_floats": "huge",
    "test_no_point_of_a_grid_is_better": "(program plane|graph box)-(zero-one|huber|stairs|wild)|ramp|squared hinge",
    "test_no_point_of_a_grid_has_a_smaller_criterion": "-cp",
    "test_the_one_standard_error_rule": "curve-(absolute|huber)",
    "test_nearly_dependent_columns_converge": "start1-(1-1e-09|2.54)",
    "test_a_partition_and_its_parts": "lines",
    "test_the_fused_lasso_shatters_quadratically_many": "5",
    "test_df_is_the_divergence_of_the_fit": "least norm|image",
    "test_examples_run": "gallery|group-lasso|plots|surveys|generalisation",
    "test_tied_data": "^(lasso|elastic-net-plane)-",
    "test_reference_case": "enet-binary-zero-columns",
    "test_saved_partition_verifies_and_draws_the_same_figure": "box|slice",
    "test_one_region_can_be_drawn": "None|support",
    "test_each_point_of_the_page_lies_in_its_true_region": "straight on log axes",
    "test_each_region_holds_its_point_and_its_formula": "p5|wide|d7",
    "test_exact_mode_gives_the_same_objects_without_floats": "wide|d7",
    "test_a_loss_that_is_exactly_zero_on_a_region": "^1$",
    "test_round_trip": "elastic-net-lines",
    "test_the_exact_step": "SVM|sources|smooth lasso|fused",
    "test_the_float_step": "SVM|sources|weights|signal|budget",
    "test_the_gradient_agrees_with_exact_differences": "-(hinge|wild)-",
    "test_it_descends_from_the_best_common_weight": "QP with|groups",
    "test_it_learns_where_signals_step": "domain1",
    "test_worst_case": "^9$",
    "test_ties_that_are_barely_broken": "-46",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        pattern = SLOW_CASES.get(item.originalname)
        if pattern and re.search(pattern, item.name.partition("[")[2].removesuffix("]")):
            item.add_marker(pytest.mark.slow)
