"""What sits beside the engine: camera calibration, plots and the bundled recording."""
