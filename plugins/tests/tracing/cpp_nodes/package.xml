<?xml version="1.0"?>
<package format="3">
  <name>cpp_robot</name>
  <version>0.1.0</version>
  <description>C++ components for the tests of paths.</description>
  <maintainer email="maintainers@users.noreply.hilbench.example">Hilbench maintainers</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>rclcpp</depend>
  <depend>rclcpp_components</depend>
  <depend>rcl_interfaces</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
