from support.qemu import debian_place, qemu_place  # noqa: F401
