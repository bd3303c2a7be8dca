// Publishes as mipi_cam does: best effort, and loaned if it can. Each stamp is a quarter of a second old.
#include <rcl/error_handling.h>
#include <rcl/rcl.h>
#include <rdk_camera/msg/frame.h>
#include <rdk_camera/msg/info.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void must(rcl_ret_t result) {
  if (result == RCL_RET_OK) return;
  fprintf(stderr, "camera: %s\n", rcl_get_error_string().str);
  exit(1);
}

static builtin_interfaces__msg__Time exposure(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const int64_t time = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - 250000000;
  return (builtin_interfaces__msg__Time){time / 1000000000, time % 1000000000};
}

int main(void) {
  static rcl_context_t context;
  static rcl_node_t node;
  static rcl_publisher_t frames, infos;
  rcl_init_options_t init = rcl_get_zero_initialized_init_options();
  rcl_node_options_t node_options = rcl_node_get_default_options();
  node_options.enable_rosout = false;
  must(rcl_init_options_init(&init, rcl_get_default_allocator()));
  must(rcl_init(0, NULL, &init, &context));
  must(rcl_node_init(&node, "camera", "", &context, &node_options));
  rcl_publisher_options_t options = rcl_publisher_get_default_options();
  options.qos = rmw_qos_profile_sensor_data;
  const rosidl_message_type_support_t *frame_type = ROSIDL_GET_MSG_TYPE_SUPPORT(rdk_camera, msg, Frame);
  must(rcl_publisher_init(&frames, &node, frame_type, "hbmem_img", &options));
  must(rcl_publisher_init(&infos, &node, ROSIDL_GET_MSG_TYPE_SUPPORT(rdk_camera, msg, Info), "info", &options));

  static rdk_camera__msg__Frame own;
  static uint8_t table[400];
  const bool loans = rcl_publisher_can_loan_messages(&frames);
  for (int32_t index = 0;; index++, usleep(100000)) {
    rdk_camera__msg__Frame *frame = loans ? NULL : &own;
    if (loans) must(rcl_borrow_loaned_message(&frames, frame_type, (void **)&frame));
    frame->index = index;
    frame->time_stamp = exposure();
    must(loans ? rcl_publish_loaned_message(&frames, frame, NULL) : rcl_publish(&frames, frame, NULL));
    const rdk_camera__msg__Info info = {.stamp = exposure(), .table = {table, sizeof table, sizeof table}};
    must(rcl_publish(&infos, &info, NULL));
  }
}
