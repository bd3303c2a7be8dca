<?xml version="1.0"?>
<package format="3">
  <name>rdk_camera</name>
  <version>0.1.0</version>
  <description>A stand-in for the RDK's mipi_cam and hobot_shm. Its frames are empty.</description>
  <maintainer email="maintainers@users.noreply.hilbench.example">Hilbench maintainers</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>builtin_interfaces</depend>
  <depend>rcl</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
