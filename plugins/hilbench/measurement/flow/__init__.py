"""How messages moved through traced ROS 2 nodes, as a record keeps it."""
