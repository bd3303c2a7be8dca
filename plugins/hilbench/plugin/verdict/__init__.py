"""Each test's verdict, whatever the test caught, skipped or expected."""
