<?xml version="1.0"?>
<package format="3">
  <name>robot</name>
  <version>0.1.0</version>
  <description>Python nodes for the tests of paths.</description>
  <maintainer email="maintainers@users.noreply.hilbench.example">Hilbench maintainers</maintainer>
  <license>MIT</license>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
