# Laid out like hbm_img_msgs/HbmMsg1080P: a fixed size, and the stamp in second place.
int32 index
builtin_interfaces/Time time_stamp
uint8[6220828] rest
