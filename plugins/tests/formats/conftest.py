def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: tries thousands of inputs, so `make quick` leaves it out")
