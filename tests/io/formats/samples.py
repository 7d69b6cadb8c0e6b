"""Messages as DeepStream and SceneScape send them."""

BOX = [310.5, 120, 350.5, 230]
STAMP = "2026-03-01T10:00:00.040Z"
MINIMAL = {
    "version": "4.0",
    "id": "17",
    "@timestamp": STAMP,
    "sensorId": "gate",
    "objects": [
        "4|310.5|120|350.5|230|Person|#|45|male|0.9",
        "5|0|0|9|9|Vehicle",
        f"{2**64 - 2}|310.5|120|350.5|230|Person",
    ],
}
SCENE = {
    "timestamp": STAMP,
    "id": "hall-1",
    "name": "Hall",
    "objects": [
        {"id": "0b6f", "type": "person", "translation": [3.2, 1.5, 0]},
        {"id": "77aa", "type": "forklift", "translation": [1, 1, 0]},
    ],
}


def full(id, milliseconds, sensor="gate"):
    corners = ("topleftx", "toplefty", "bottomrightx", "bottomrighty")
    return {
        "@timestamp": f"2026-03-01T10:00:00.{milliseconds:03}Z",
        "sensor": {"id": sensor},
        "object": {"id": str(id), "bbox": dict(zip(corners, BOX, strict=True)), "person": {}},
    }
