# A variable size, like sensor_msgs/CameraInfo. The stamp follows padding.
uint8[3] flags
float64 gain
bool valid
builtin_interfaces/Time stamp
uint8[] table
