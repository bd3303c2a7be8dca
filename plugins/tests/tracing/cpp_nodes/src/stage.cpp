// A node between two topics, which prints what it publishes as python_nodes/lib/robot/nodes does.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <geometry_msgs/msg/twist.hpp>
#include <rcl_interfaces/srv/list_parameters.hpp>
#include <rclcpp/rclcpp.hpp>
#include <rclcpp_components/register_node_macro.hpp>
#include <thread>

using geometry_msgs::msg::Twist;
using rcl_interfaces::srv::ListParameters;
using std::chrono::milliseconds;

class Stage : public rclcpp::Node {
 public:
  explicit Stage(const rclcpp::NodeOptions &options) : Node("stage", options) {
    const auto input = declare_parameter("input", ""), asks = declare_parameter("asks", "");
    const auto period = declare_parameter("period_ms", 0), work = declare_parameter("work_ms", 0);
    const auto skip_every = declare_parameter("skip_every", 0), depth = declare_parameter("depth", 100);
    loans_ = declare_parameter("loans", false);
    publisher_ = create_publisher<Twist>(declare_parameter("output", ""), 10);
    if (!asks.empty()) client_ = create_client<ListParameters>(asks);
    if (period)
      timer_ = create_wall_timer(milliseconds(period), [this, input] { send(input.empty() ? ++latest_ : +latest_); });
    if (input.empty()) return;
    rclcpp::SubscriptionOptions settings;
    if (declare_parameter("reentrant", false))
      settings.callback_group = group_ = create_callback_group(rclcpp::CallbackGroupType::Reentrant);
    auto handle = [this, period, work, skip_every](Twist::ConstSharedPtr message) {
      const long scan = message->linear.x;
      if (skip_every && scan % skip_every == 0) return;
      std::this_thread::sleep_for(milliseconds(work));
      if (period)
        latest_ = scan;
      else
        send(scan);
    };
    subscription_ = create_subscription<Twist>(input, depth, handle, settings);
  }

 private:
  static long long time() { return std::chrono::system_clock::now().time_since_epoch().count(); }

  void send(long scan) {
    // As a node does that publishes only while someone listens. It must not count as a message.
    publisher_->get_subscription_count();
    if (client_ && client_->service_is_ready())
      client_->async_send_request(std::make_shared<ListParameters::Request>());
    const long long before = time();
    if (loans_) {
      auto loan = publisher_->borrow_loaned_message();
      loan.get().linear.x = scan;
      publisher_->publish(std::move(loan));
    } else {
      auto message = std::make_unique<Twist>();
      message->linear.x = scan;
      publisher_->publish(std::move(message));
    }
    std::printf("%s %ld %lld %lld\n", publisher_->get_topic_name(), scan, before, time());
    std::fflush(stdout);
  }

  bool loans_;
  std::atomic<long> latest_{0};
  rclcpp::CallbackGroup::SharedPtr group_;
  rclcpp::Publisher<Twist>::SharedPtr publisher_;
  rclcpp::Subscription<Twist>::SharedPtr subscription_;
  rclcpp::Client<ListParameters>::SharedPtr client_;
  rclcpp::TimerBase::SharedPtr timer_;
};

RCLCPP_COMPONENTS_REGISTER_NODE(Stage)
