"""Finds ROS 2 on a board, and puts packages there."""
