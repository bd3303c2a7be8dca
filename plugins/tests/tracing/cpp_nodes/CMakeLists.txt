cmake_minimum_required(VERSION 3.16)
project(cpp_robot)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rclcpp REQUIRED)
find_package(rclcpp_components REQUIRED)

add_library(stage SHARED src/stage.cpp)
target_compile_features(stage PRIVATE cxx_std_17)
target_compile_options(stage PRIVATE -O0)
target_link_libraries(stage rclcpp::rclcpp rclcpp_components::component ${geometry_msgs_TARGETS})
rclcpp_components_register_node(stage PLUGIN Stage EXECUTABLE stage_node)

install(TARGETS stage DESTINATION lib)
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME})
ament_package()
