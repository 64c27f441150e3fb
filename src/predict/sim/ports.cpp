#include "predict/sim/ports.h"

#include <limits>

namespace takt {

std::size_t scheduler_of(const Cpu& cpu, int port) {
  const auto serves = [port](const Scheduler& one) { return (one.ports & port_bit(port)) != 0; };
  return static_cast<std::size_t>(std::ranges::find_if(cpu.schedulers, serves) -
                                  cpu.schedulers.begin());
}

void Buffers::reset(const Cpu& cpu) {
  constexpr int unlimited = std::numeric_limits<int>::max();
  std::fill_n(issues_.begin(), std::min(end_, PortCalendar::span), 0);
  std::fill_n(freed_loads_.begin(), std::min(end_, PortCalendar::span), 0);
  end_ = 0;
  open_ports_ = ~PortMask{0};
  waiting_.fill(0);
  loads_ = 0;
  most_loads_ = cpu.back_end.load_buffer > 0 ? cpu.back_end.load_buffer : unlimited;
  load_delay_ = cpu.back_end.load_buffer_delay;

  PortMask unserved = cpu.ports.empty() ? 0 : ~PortMask{0} >> (most_ports - cpu.ports.size());
  std::uint8_t count = 0;
  const auto add_queue = [&](PortMask ports, int size) {
    ports &= unserved;
    if (ports == 0) return;
    unserved &= ~ports;
    const bool limited = size > 0 && !cpu.back_end.in_order;
    ports_of_[count] = ports;
    room_[count] = limited ? size : unlimited;
    for (; ports != 0; ports &= ports - 1) queue_of_[std::countr_zero(ports)] = count;
    ++count;
  };
  add_queue(cpu.units, 0);
  for (const Scheduler& scheduler : cpu.schedulers) add_queue(scheduler.ports, scheduler.size);
  add_queue(unserved, cpu.back_end.scheduler);
}

}  // namespace takt
