<package format="3">
  <name>chaos</name>
  <version>0.1.0</version>
  <description>A node that hangs on request</description>
  <maintainer email="maintainers@users.noreply.hilbench.example">Hilbench maintainers</maintainer>
  <license>MIT</license>
</package>
