# Two virtual boards on a private Ethernet link. They start and stop with the run: see docs/virtual-lab.md.
imports: [hilbench.virtual]

targets:
  virtual-1:
    options:
      peer: virtual-2
      address: 10.77.0.1
      generator: generator
      meter: meter
      power_meter: supply
      pin_volts: 3.3
      irq: {input: {chip: gpio0, line: 1}, output: {chip: gpio0, line: 2}, module: installed}
    resources:
      VirtualBoard: {ros: true, responder: true, shm_mib: 512}
    drivers: &drivers
      VirtualPowerDriver: {}
      SerialDriver: {}
      ShellDriver:
        prompt: 'root@[\w-]+:~# '
        login_prompt: ' login: '
        username: root
        password: hilbench
        login_timeout: 20
      VirtualSSHDriver: {}
      ShellStrategy: {}

  virtual-2:
    options: {peer: virtual-1, address: 10.77.0.2}
    resources:
      VirtualBoard: {}
    drivers: *drivers

  # Simulated instruments, wired to virtual-1.
  generator:
    resources:
      VirtualGenerator: {board: virtual-1, dialect: keysight}
    drivers:
      SignalGeneratorDriver: {}

  meter:
    resources:
      VirtualCaptureMeter: {board: virtual-1}
    drivers:
      SerialDriver: {}
      CaptureMeterDriver: {}

  supply:
    resources:
      VirtualPowerMeter: {board: virtual-1, model: DP832}
    drivers:
      PowerMeterDriver: {channel: 1, longest_gap: 5 s}
