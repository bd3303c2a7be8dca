cmake_minimum_required(VERSION 3.12)
project(rdk_camera C CXX)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_cmake REQUIRED)
find_package(rosidl_typesupport_c REQUIRED)
rosidl_generate_interfaces(${PROJECT_NAME} msg/Frame.msg msg/Info.msg DEPENDENCIES builtin_interfaces)
find_package(rcl REQUIRED)

add_executable(camera camera.c)
target_link_libraries(camera rcl::rcl ${PROJECT_NAME}__rosidl_generator_c ${PROJECT_NAME}__rosidl_typesupport_c)

install(TARGETS camera DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS shared_camera DESTINATION lib/${PROJECT_NAME})
install(FILES sharing.xml DESTINATION lib/${PROJECT_NAME})
ament_package()
