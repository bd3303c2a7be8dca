# A shared lab behind a labgrid coordinator. exporter.yaml is its other half, and docs/shared-lab.md the manual.
# None of it has met hardware: keep the targets that you have, and run `hilbench doctor --lg-env` on the result.
#
# Create each place once, and tag those of a pool. A run then reserves, acquires and releases them by itself.
#
#   export LG_COORDINATOR=your-coordinator     # an address in this file would override it
#   labgrid-client -p rdk-x5-1 create
#   labgrid-client -p rdk-x5-1 add-match '*/rdk-x5-1/*'
#   labgrid-client -p rdk-x5-1 set-tags board=rdk-x5
#
# To try it without a lab: hilbench virtual up -- pytest --lg-env places/lab.yaml

imports: [hilbench.board.login, hilbench.instruments]

targets:
  rk3568:
    resources:
      RemotePlace: {name: rk3568-1}
    drivers:
      NetworkPowerDriver: {}
      SerialDriver: {txdelay: 0.01}  # optional; hilbench drops it for its own traffic if Linux keeps up
      # Rockchip's U-Boot has no autoboot delay. For this model, hilbench holds the key from power-on,
      # and leaves Forlinx's menu. Where the banner asks for 'Spacebar', write interrupt: ' '.
      UBootDriver: {prompt: '=> ', interrupt: "\x03"}
      # openEuler demands a new root password at the first login, and is given this one.
      BoardShellDriver: {username: root, password: Change-me-1, login_timeout: 120}
      # No SSHDriver: a stock openEuler may refuse root. docs/rk3568.md says how to add one.
    options:
      model: rk3568
      os: oee-rt
      # For tests/irq, with the two targets below. The lines are examples: docs/interrupt-latency.md.
      # generator: generator-1
      # meter: meter-1
      # pin_volts: 3.3  # check the bank's supply: some run at 1.8 V
      # irq:
      #   input: {chip: gpio3, line: 5}
      #   output: {chip: gpio3, line: 6}
      #   module: hilbench_responder.ko  # built for this kernel; without it, the board needs its headers
      # openEuler's image has an empty /boot: copy these files there first. Their names and the partition are examples.
      systems:
        oee:
          uboot:
            - load mmc 0:8 ${kernel_addr_r} /boot/Image
            - load mmc 0:8 ${fdt_addr_r} /boot/ok3568.dtb
            - booti ${kernel_addr_r} - ${fdt_addr_r}
          needs: [/boot/Image, /boot/ok3568.dtb]
          expect: {realtime: false}
        oee-rt:
          uboot: &realtime
            - load mmc 0:8 ${kernel_addr_r} /boot/Image-rt
            - load mmc 0:8 ${fdt_addr_r} /boot/ok3568.dtb
            - booti ${kernel_addr_r} - ${fdt_addr_r}
          needs: &realtime-files [/boot/Image-rt, /boot/ok3568.dtb]
          expect: {realtime: true}
        oee-rt-jailhouse:
          uboot: *realtime
          needs: *realtime-files
          after_boot:
            - modprobe jailhouse
            - jailhouse enable /usr/share/jailhouse/cells/ok3568-root-rtt.cell
          expect: {realtime: true, jailhouse: true}

  # The RK3568's instruments, which the host that runs pytest reaches itself. The address is an example.
  # generator-1:
  #   resources:
  #     VisaInstrument: {address: "TCPIP::192.0.2.20::5025::SOCKET"}
  #   drivers:
  #     SignalGeneratorDriver: {channel: 1}
  # meter-1:
  #   resources:
  #     RawSerialPort: {port: /dev/ttyUSB1, speed: 115200}
  #   drivers:
  #     SerialDriver: {}
  #     CaptureMeterDriver: {}

  # performance_test is the package tros-humble-performance-test, or tros-performance-test on Foxy.
  # Add cyclonedds, iceoryx, launch_testing or tcmalloc once a board has them: docs/ros2.md.
  rdk-x3:
    features: [ros2, rclpy, rclcpp, fastdds, ros2cli, performance_test]
    resources:
      RemotePlace: {name: rdk-x3-1}
    drivers: &rdk
      NetworkPowerDriver: {}
      SerialDriver: {}
      UBootDriver: {prompt: 'Hobot>', interrupt: ' '}  # NAND builds take only a space
      BoardShellDriver: {username: root, password: root, login_timeout: 120}
      SSHDriver: {}
    options:
      model: rdk-x3
      # ros_setup: /opt/tros/humble/setup.bash  # needed only beside Foxy, which is /opt/tros/setup.bash

  rdk-x3-module:
    features: [ros2, rclpy, rclcpp, fastdds, ros2cli, performance_test]
    resources:
      RemotePlace: {name: rdk-x3-module-1}
    drivers: *rdk
    options: {model: rdk-x3-module}

  # A pool: each test runs once, on any free place that has these tags.
  rdk-x5:
    features: [ros2, rclpy, rclcpp, fastdds, ros2cli, performance_test]
    drivers: *rdk
    options:
      tags: {board: rdk-x5}
      # slots: 1  # the most places that one run may use at once; without it, `-n auto` takes them all
      model: rdk-x5
      peer: rdk-x3  # the sender in tests/net; it serves one test at a time
      # The variable overrides the name in the maker's boot script, for one boot. No file on the board changes.
      systems:
        plain:
          uboot: [setenv imagefile Image, run bootcmd]
          needs: [/boot/Image]
          expect: {realtime: false}
        rt:
          uboot: [setenv imagefile Image-rt, run bootcmd]
          needs: [/boot/Image-rt]  # not every image has it
          expect: {realtime: true}

  # Its U-Boot is not documented, and it has no performance_test package.
  rdk-ultra:
    features: [ros2, rclpy, rclcpp, fastdds, ros2cli]
    resources:
      RemotePlace: {name: rdk-ultra-1}
    drivers:
      NetworkPowerDriver: {}
      SerialDriver: {}
      BoardShellDriver: {username: sunrise, password: sunrise, login_timeout: 120}
      SSHDriver: {}
    options: {model: rdk-ultra, sudo: true}
