import numpy as np

from eyecatch.training.augmenting import augment

GRID = np.arange(64, dtype=np.float32).reshape(1, 8, 8, 1)
PADDED = np.pad(GRID, [(0, 0), (2, 2), (2, 2), (0, 0)], "edge")
DRAWS = np.array([[0.0, 0.99, 0.1]])


def test_a_picture_is_a_mirrored_crop_of_its_padded_self():
    moved = augment(GRID, DRAWS, 0.25, flip=True, pictures=True)
    np.testing.assert_array_equal(moved, PADDED[:, :8, 4:][:, :, ::-1])


def test_a_spectrogram_keeps_its_pitch_and_its_direction():
    moved = augment(GRID, DRAWS, 0.25, flip=True, pictures=False)
    np.testing.assert_array_equal(moved, PADDED[:, :8, 2:10])
