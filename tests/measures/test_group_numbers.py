import numpy as np

from neolink.measures.group_numbers import number_by_size


def test_the_largest_group_is_0_and_equals_go_by_their_first_node():
    assert number_by_size(np.array([9, 4, 7, 7, 4, 7, 9])).tolist() == [1, 2, 0, 0, 2, 0, 1]
