# An emulated arm64 machine with U-Boot and Debian: systemd, OpenSSH, a user with sudo, a disk and two kernels.
# Run `hilbench qemu build --debian` once before using it: see docs/qemu.md. Its times say nothing about any board.
imports: [hilbench.virtual.qemu, hilbench.board.login]

targets:
  debian:
    resources:
      # Port 0 takes a free one. root has the same password.
      NetworkService: {address: 127.0.0.1, port: 0, username: user, password: hilbench}
    drivers:
      VirtualDebianDriver:
        memory: 512M
        # On a busy host, two threads would mostly wait for each other.
        extra_args: -smp 2 -accel tcg,thread=single
      # The timeouts allow for a busy host.
      BoardShellDriver: {username: user, password: hilbench, login_timeout: 600}
      SSHDriver: {connection_timeout: 120.0}
    options:
      boot_timeout: 600
      systems:
        standard:
          commands: ["sed -i 's/^default .*/default standard/' /boot/extlinux/extlinux.conf"]
          expect: {realtime: false}
        rt:
          commands: ["sed -i 's/^default .*/default rt/' /boot/extlinux/extlinux.conf"]
          expect: {realtime: true}
