# What hilbench knows about each kind of board, from its maker's documents and sources.
# A place file changes or adds entries under its top-level `options: {models: ...}`.

generic: {}

rdk-x3: &rdk-x3
  device_tree: '^Hobot X3 PI'
  baud: 921600
  uboot_prompt: 'Hobot>'
  uboot_key: ' '
  fiq_debugger: false
  cpu_zone: thermal_zone0
  throttle_celsius: 95

rdk-x3-module:
  <<: *rdk-x3
  device_tree: '^Hobot X3 CM'

rdk-x5: &rdk-x5
  <<: *rdk-x3
  device_tree: '^D-Robotics RDK X5'
  baud: 115200
  cpu_zone: thermal-cpu  # zone 1; zone 0 is the memory's

rdk-x5-module:
  <<: *rdk-x5
  device_tree: '^D-Robotics X5 MD'
  baud: 921600  # 115200 on V0.1

# No source gives its U-Boot.
rdk-s100:
  device_tree: '^D-Robotics RDK S100'
  baud: 921600
  fiq_debugger: false
  cpu_zone: pvt_cmn_pvtc1_t1
  throttle_celsius: 95

# No source gives its device tree's name, its U-Boot or its thermal zones.
rdk-ultra:
  baud: 921600
  fiq_debugger: false

rk3568:
  device_tree: '^rockchip,rk3568$'
  baud: 1500000  # openEuler's OK3568 image uses 115200
  uboot_prompt: '=> '
  uboot_key: "\x03"
  uboot_zero_delay: true
  uboot_menu: {'0:Exit to console': '0'}  # Forlinx's
  cpu_zone: soc-thermal
  throttle_celsius: 85
