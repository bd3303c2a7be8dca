# For `labgrid-exporter places/exporter.yaml`, on the machine that the boards' cables go to.
# The addresses are from the range kept for documentation: replace them, and the USB paths and outlets.
# `labgrid-suggest` prints the path of a serial adapter when you plug it in.

rk3568-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.1:1.0'}
    speed: 115200  # openEuler's OK3568 image; Rockchip's own use 1500000
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 1}

rdk-x3-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.2:1.0'}
    speed: 921600
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 2}
  NetworkService: {address: 192.0.2.12, username: root, password: root}

rdk-x3-module-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.3:1.0'}
    speed: 921600
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 3}
  NetworkService: {address: 192.0.2.13, username: root, password: root}

rdk-x5-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.4:1.0'}
    speed: 115200  # unlike the other RDK boards
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 4}
  NetworkService: {address: 192.0.2.14, username: root, password: root}

rdk-x5-2:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.6:1.0'}
    speed: 115200
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 6}
  NetworkService: {address: 192.0.2.16, username: root, password: root}

rdk-x5-module-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.7:1.0'}
    speed: 921600  # 115200 on V0.1
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 7}
  NetworkService: {address: 192.0.2.17, username: root, password: root}

rdk-s100-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:2.1:1.0'}
    speed: 921600
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 8}
  # This login is that of the other RDK boards. Check that your image has it.
  NetworkService: {address: 192.0.2.18, username: sunrise, password: sunrise}

rdk-ultra-1:
  USBSerialPort:
    match: {ID_PATH: 'pci-0000:00:14.0-usb-0:1.5:1.0'}
    speed: 921600
  NetworkPowerPort: {model: gude, host: 192.0.2.2, index: 5}
  NetworkService: {address: 192.0.2.15, username: sunrise, password: sunrise}
