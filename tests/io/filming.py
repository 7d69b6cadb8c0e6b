"""A camera for simulated people, written apart from the one that `calibrate` fits."""

import numpy as np

SIZE = (1920, 1080)


def pixels(points, field_of_view=60.0, tilt=20.0, height=5.0):
    """Project (n, 3) points for a camera above the origin that looks along y."""
    x, y, z = np.asarray(points, float).T
    tilt = np.radians(tilt)
    depth = y * np.cos(tilt) + (height - z) * np.sin(tilt)
    down = (height - z) * np.cos(tilt) - y * np.sin(tilt)
    focal = SIZE[0] / 2 / np.tan(np.radians(field_of_view) / 2)
    return np.column_stack([x, down]) / depth[:, None] * focal + np.divide(SIZE, 2)


def boxes(xy, tall=1.7, **camera):
    feet = pixels(np.column_stack([xy, np.zeros(len(xy))]), **camera)
    head = pixels(np.column_stack([xy, np.broadcast_to(tall, len(xy))]), **camera)
    half = (feet[:, 1] - head[:, 1]) / 6
    return np.column_stack([feet[:, 0] - half, head[:, 1], feet[:, 0] + half, feet[:, 1]])
