# RUN: env PYTHONPATH=%root/tools %python %s
"""Each task's measure, on outputs whose distance is worked out by hand."""

import numpy as np
from numpy.testing import assert_allclose

from benchmark import task_errors

assert task_errors.edit_distance("kitten", "sitting") == 3
assert task_errors.edit_distance("", "abc") == task_errors.edit_distance("abc", "") == 3
# One edit in ten words, though it is in a sentence of two.
assert task_errors.edits(["ax", "cdefghij"], ["ab", "cdefghij"]).mean() == 10

# A blank parts a double letter, and a repeat is one letter.
scores = np.eye(3)[[[1, 1, 0, 1, 2, 2]]]
assert task_errors.ctc_text(scores) == [[1, 1, 2]]
assert_allclose(task_errors.characters(np.eye(3)[[[1, 1, 1, 1, 2, 0]]], scores), [100 / 3])


def directions(degrees):
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1)


# Length does not count. When the second moves away, the first loses one of its five.
fan = directions([0, 1, 3, 7, 15, 31, 63])
assert not task_errors.lost_neighbours(fan * np.arange(1, 8)[:, None], fan).any()
assert task_errors.lost_neighbours(directions([0, 170, 3, 7, 15, 31, 63]), fan)[0] == 20

sound = np.random.default_rng(0).standard_normal((1, 1, 4096))
assert_allclose(task_errors.mel_distance(10 * sound, sound), [20])
assert_allclose(task_errors.mel_distance(-sound, sound), [0])

found, expected = np.array([[0.9, 0.4, 0.1, 0.6]]), np.array([[0.6, 0.7, 0.2, 0.9]])
assert_allclose(task_errors.changed_frames(found.T, expected.T, stream_frames=2), [50, 0])
assert_allclose(task_errors.mask_mismatch(found * [1, 0, 1, 1], expected), [100 / 3])
assert_allclose(task_errors.mask_mismatch(0 * found, 0 * expected), [0])

assert_allclose(task_errors.noise(np.array([1.0, 3.0])), 2)
