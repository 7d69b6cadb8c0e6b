def pytest_xdist_setupnodes():
    """Compile once before the workers start, or each would compile the same kernels."""
    from streamact import load_routes
    from streamact.engine import warm_up
    from streamact.tools import bundled

    warm_up(load_routes(bundled.ROUTES))
