#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "predict/sim/plan.h"
#include "predict/sim/port_binder.h"
#include "predict/sim/ports.h"

namespace takt {

// The last values of a sequence.
template <typename T>
class History {
 public:
  // It takes `room` values between calls of rewind().
  void reset(std::size_t depth, std::size_t room, T before_start) {
    depth_ = depth;
    if (values_.size() < depth + room) values_.resize(depth + room);
    next_ = std::fill_n(values_.data(), depth, before_start);
  }
  void rewind() {
    if (next_ != values_.data() + depth_) next_ = std::copy(next_ - depth_, next_, values_.data());
  }
  void push(T value) { *next_++ = value; }
  T ago(std::size_t steps) const { return *(next_ - steps); }  // 1 is the last.

 private:
  std::vector<T> values_;
  std::size_t depth_ = 0;
  T* next_ = nullptr;
};

// What a Pipeline tells its observer, in this order for each instruction. An observer hides the
// functions that it cares for, and the others compile to nothing.
struct PipelineObserver {
  void stalled(Stall /*cause*/, Cycle /*from*/, Cycle /*until*/) {}
  void input_arrives(std::uint32_t /*edge*/, Ticks /*arrival*/) {}
  void uop_issued(const Plan::Uop& /*uop*/, int /*port*/, Cycle /*renamed*/, Cycle /*ready*/,
                  Cycle /*issue*/) {}
  void node_started(Cycle /*ready*/, Cycle /*start*/) {}
  void dispatched(Cycle /*cycle*/) {}
  void retired(Cycle /*done*/, Cycle /*cycle*/, Cycle /*committed*/) {}
};

// A core that runs a plan, one instruction after another.
//
// A port serves its oldest ready uop first, so an instruction's cycles depend on older instructions
// alone. Each is therefore taken from rename to retirement in one go: it books the first cycle
// that older uops have left free on its port. Nothing is woken up, and idle cycles cost nothing.
// The clock is the renamer's, or the issue stage's on an in-order core.
template <typename Observer>
class Pipeline {
 public:
  explicit Pipeline(Observer first = {}) : observer(std::move(first)) {}

  Observer observer;

  // Empties the core. The plan must outlive the run.
  void reset(const Cpu& cpu, const Plan& plan) {
    const BackEnd& core = cpu.back_end;
    plan_ = &plan;
    width_ = std::max(core.issue_width, 1);
    in_order_ = core.in_order;
    schedule_delay_ = in_order_ ? 0 : std::max(core.schedule_delay, 0);
    retire_delay_ = in_order_ ? 0 : 1;
    release_delay_ = in_order_ ? 0 : core.scheduler_release_delay;
    loads_past_store_ = static_cast<std::size_t>(core.loads_past_store);
    now_ = {.scheduled = ticks_at(schedule_delay_)};
    if (has_owed_) owed_.fill(0);
    has_owed_ = false;

    constexpr std::size_t ops_between_rewinds = 512;
    room_ = spell_ = ops_between_rewinds / std::max<std::size_t>(plan.ops.size(), 1) + 1;
    addressed_.reset(loads_past_store_, spell_ * plan.nodes.size(), 0);
    starts_.reset(plan.longest_back, spell_ * plan.nodes.size(), std::numeric_limits<Ticks>::min());
    retirements_.reset(plan.longest_window, spell_ * plan.ops.size(), -1);
    commits_.reset(plan.store_queue, spell_ * plan.stores, -1);
    calendar_.reset(cpu);
    results_.reset(cpu);
    buffers_.reset(cpu);
    binder_.reset(cpu, plan);
  }

  [[gnu::flatten]] void run_iteration() {
    if (room_-- == 0) [[unlikely]]
      rewind();
    now_.began = now_.clock;
    now_.trail = 0;
    for (const Plan::Op& op : plan_->ops) {
      wait_to_rename(op);
      set_earliest_start(op);
      for (const Plan::Node& node : op.nodes) execute_node(node);
      take_slots(op);
      retire(op);
      now_.trail = mix(now_.trail, now_.done - now_.began);
      if (op.mispredicted) [[unlikely]]
        redirect();
    }
  }

  // When all that was run so far has left the core, and how long that is after its rename.
  Ticks finish() const { return std::max(now_.retired, now_.committed); }
  Ticks time_in_flight() const { return finish() - now_.ticks; }

  // A hash of the last iteration's course and of the state that it left, relative to the clock.
  // Ports that are alike may have changed places.
  std::uint64_t fingerprint() const {
    const Ticks clock = now_.ticks;
    std::uint64_t hash = mix(now_.trail, now_.clock - now_.began);
    hash = mix(hash, now_.slots_used + 64 * buffers_.loads() + (now_.owed << 16));
    hash = mix(hash, std::max(now_.delivered - clock, -plan_->delivery_lead));
    hash = mix(hash, std::max<Ticks>(now_.accessed - clock, 0));
    hash = mix(hash, now_.retired - clock);
    return mix(hash, std::max<Ticks>(now_.committed - clock, 0));
  }

 private:
  // How far each in-order part of the core has got.
  struct Progress {
    Cycle clock = 0;
    Ticks ticks = 0;      // Of the clock.
    Ticks scheduled = 0;  // The soonest start of what is renamed now.
    int slots_used = 0;
    Ticks delivered = 0;
    Ticks accessed = 0;
    Ticks retired = 0;
    Ticks committed = 0;
    Ticks owed = 0;          // The sum of owed_.
    Ticks addressed = 0;     // When a load that waits for all stores so far can start.
    Cycle last_short = 0;    // The latest issue of a one-cycle integer uop.
    bool overtaken = false;  // The last long integer uop issued before that.

    Cycle began = 0;          // Of the iteration.
    std::uint64_t trail = 0;  // A hash of its course.
    Ticks earliest = 0;       // When the instruction's uops can start, and when it is complete.
    Cycle done = 0;
  };

  static std::uint64_t mix(std::uint64_t hash, std::int64_t value) {
    return (hash + static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15;
  }

  [[gnu::noinline]] void rewind() {
    for (History<Ticks>* history : {&starts_, &retirements_, &commits_, &addressed_}) {
      history->rewind();
    }
    room_ = spell_ - 1;
  }

  [[gnu::always_inline]] void advance_to(Cycle cycle) {
    buffers_.release(now_.clock, cycle);
    binder_.begin_group(buffers_.waiting());
    now_.clock = cycle;
    now_.ticks = ticks_at(cycle);
    now_.scheduled = ticks_at(cycle + schedule_delay_);
    now_.slots_used = 0;
  }

  [[gnu::noinline, gnu::flatten]] void stall(Cycle cycle, Stall cause) {
    observer.stalled(cause, now_.clock, cycle);
    advance_to(cycle);
  }

  void stall_until(Cycle cycle, Stall cause) {
    if (cycle > now_.clock) [[unlikely]]
      stall(cycle, cause);
  }

  // The front end starts again, with an empty queue, once a mispredicted branch has its result.
  void redirect() {
    now_.delivered = ticks_at(now_.done) + plan_->refill;
    stall_until(cycle_of(now_.delivered), Stall::front_end);
  }

  void wait_to_rename(const Plan::Op& op) {
    if (now_.slots_used > op.last_slot) {
      if (now_.slots_used != width_) observer.stalled(Stall::group, now_.clock, now_.clock + 1);
      advance_to(now_.clock + 1);
    }
    if (op.delivery != 0) {
      now_.delivered = std::max(now_.delivered, now_.ticks - plan_->delivery_lead);
      stall_until(cycle_of(now_.delivered), Stall::front_end);
      now_.delivered += op.delivery;
    }
    stall_until(retirements_.ago(op.window) + 1, op.window_cause);
    if (op.stores != 0) stall_until(commits_.ago(op.store_window) + 1, Stall::store_queue);
  }

  // Loads and stores start no faster than the cache takes them.
  void set_earliest_start(const Plan::Op& op) {
    now_.earliest = now_.scheduled;
    now_.done = now_.clock;
    if (op.access == 0) return;
    const Ticks turn = std::max(now_.accessed, now_.scheduled);
    now_.accessed = turn + op.access;
    const Cycle cycle = cycle_of(turn);
    now_.earliest = ticks_at(cycle);
    now_.done = cycle;  // Even if it has no uop.
    if (in_order_) stall_until(cycle, Stall::unit);
  }

  void execute_node(const Plan::Node& node) {
    // A node without uops, such as an eliminated move, adds no scheduling delay to its input.
    // Starting in the very cycle keeps the fraction, so fractional latencies hold on average.
    Ticks start = node.uops.empty() ? now_.ticks : now_.earliest;
    for (const Plan::Input& input : node.inputs) {
      const Ticks arrival = starts_.ago(input.back) + input.latency;
      observer.input_arrives(input.edge, arrival);
      start = std::max(start, arrival);
    }
    if (node.is_tracked_load) {
      if (loads_past_store_ != 0) {
        start = std::max(start, addressed_.ago(loads_past_store_));
        addressed_.push(now_.addressed);
      }
      if (buffers_.has_no_room_for_load()) {
        stall(buffers_.first_room_for_load(now_.clock), Stall::load_queue);
      }
    }
    const Cycle ready = cycle_of(start);
    if (node.blocks) stall_until(ready, Stall::operand);

    for (const Plan::Uop& uop : node.uops) {
      Cycle from = ready;
      if (uop.lag != 0) [[unlikely]]
        from = cycle_of(start) + uop.lag;
      const auto [port, issue] = issue_uop(uop, from);
      if (node.blocks) stall_until(issue, Stall::unit);
      if (uop.gates_start) [[likely]]
        start = std::max(start, ticks_at(issue));
      if (uop.length != Plan::Length::other) [[unlikely]]
        start += clash(uop, port, issue);
      now_.done = std::max(now_.done, issue);
    }
    starts_.push(start);
    observer.node_started(ready, cycle_of(start));
    const Cycle complete = cycle_of(start + node.latency);
    now_.done = std::max(now_.done, complete);
    if (node.is_tracked_load) {
      buffers_.hold_load(now_.clock, complete);
    } else if (node.stage == Stage::store_address) {
      now_.addressed = std::max(now_.addressed, start + address_check);
    }
  }

  // What a uop loses, on average, to the results of younger ones.
  Ticks clash(const Plan::Uop& uop, int port, Cycle issue) {
    if (uop.length == Plan::Length::one_cycle) {
      now_.last_short = std::max(now_.last_short, issue);
      return now_.overtaken ? plan_->clashes[port] : 0;
    }
    now_.overtaken = issue < now_.last_short;
    return 0;
  }

  std::pair<int, Cycle> issue_uop(const Plan::Uop& uop, Cycle ready) {
    while ((uop.ports & buffers_.open_ports()) == 0) [[unlikely]]
      stall(now_.clock + 1, Stall::scheduler);
    const PortMask open = uop.ports & buffers_.open_ports();
    const Cycle renamed = now_.clock;
    ready = std::max(ready, renamed + schedule_delay_);

    int port = 0;
    Cycle issue = 0;
    if (binder_.binds_at_rename()) {
      port = binder_.bind(uop, open, now_.slots_used, buffers_.waiting());
      issue = calendar_.first_free(port, ready);
    } else {
      issue = calendar_.first_free_of(open, ready);
      port = binder_.pick(open, issue, calendar_);
    }
    if (uop.result_delay != 0) [[unlikely]]
      issue = book_result(port, issue, uop.result_delay);
    if (uop.busy == ticks_per_cycle) [[likely]] {
      take(calendar_, port, issue);
      buffers_.enter(port, issue + release_delay_);
    } else {
      issue = occupy(port, issue, uop.busy);
    }
    observer.uop_issued(uop, port, renamed, ready, issue);
    return {port, issue};
  }

  void take(PortCalendar& calendar, int port, Cycle cycle) {
    if (!calendar.has_page_for(cycle)) [[unlikely]]
      turn_pages(calendar, cycle);
    calendar.take(port, cycle);
  }

  // A uop that would wait beyond the calendar's reach holds up the renamer instead.
  [[gnu::noinline]] void turn_pages(PortCalendar& calendar, Cycle cycle) {
    stall_until(cycle - PortCalendar::reach, in_order_ ? Stall::unit : Stall::scheduler);
    buffers_.expect_until(calendar.add_pages_for(cycle) + release_delay_);
  }

  [[gnu::noinline]] Cycle book_result(int port, Cycle issue, int delay) {
    while (!results_.is_free(port, issue + delay)) issue = calendar_.first_free(port, issue + 1);
    take(results_, port, issue + delay);
    return issue;
  }

  // Keeps a port for other than one cycle. A fraction is owed to the port's next such uop. Where
  // older uops leave only gaps, the uop fills them and counts as starting late, so no cycle is
  // lost.
  [[gnu::noinline]] Cycle occupy(int port, Cycle first, Ticks busy) {
    const Cycle cycles = cycle_of(owed_[port] + busy);
    owed_[port] += busy - ticks_at(cycles);
    now_.owed += busy - ticks_at(cycles);
    has_owed_ = true;
    if (cycles == 0) return first;
    take(calendar_, port, first);
    buffers_.enter(port, first + release_delay_);
    Cycle last = first;
    for (Cycle taken = 1; taken < cycles; ++taken) {
      last = calendar_.first_free(port, last + 1);
      take(calendar_, port, last);
    }
    return last - cycles + 1;
  }

  // An instruction of more slots than are left spills into the next cycles.
  void take_slots(const Plan::Op& op) {
    observer.dispatched(now_.clock);
    now_.slots_used += op.slots;
    if (now_.slots_used > width_ && op.slots != 0) [[unlikely]]
      spill_slots();
    // One more than the width marks a group that was cut short.
    if (op.ends_group && now_.slots_used < width_) [[unlikely]]
      now_.slots_used = width_ + 1;
  }

  [[gnu::noinline]] void spill_slots() {
    const int used = now_.slots_used;
    const int cycles = (used - 1) / width_;
    advance_to(now_.clock + cycles);
    now_.slots_used = used - cycles * width_;
  }

  void retire(const Plan::Op& op) {
    const Ticks turn =
        std::max(now_.retired, ticks_at(std::max(now_.done, now_.clock) + retire_delay_));
    now_.retired = turn + op.retirement;
    const Cycle retired = cycle_of(std::max(turn, now_.retired - 1));
    retirements_.push(retired);
    Cycle committed = retired;
    if (op.stores != 0) {
      now_.committed = std::max(now_.committed, ticks_at(retired));
      committed = cycle_of(now_.committed);
      now_.committed += op.commit;
      for (int i = 0; i < op.stores; ++i) commits_.push(committed);
    }
    observer.retired(now_.done, retired, committed);
  }

  // From the start of a store's address to that of a load that has waited for it.
  static constexpr Ticks address_check = 2 * ticks_per_cycle;

  const Plan* plan_ = nullptr;
  int width_ = 1;
  bool in_order_ = false;
  Cycle schedule_delay_ = 0;
  Cycle retire_delay_ = 0;
  Cycle release_delay_ = 0;
  std::size_t loads_past_store_ = 0;

  Progress now_;
  std::size_t spell_ = 0;  // The iterations that the histories have room for, and those left.
  std::size_t room_ = 0;
  History<Ticks> starts_;       // By node.
  History<Cycle> retirements_;  // By op.
  History<Cycle> commits_;      // By entry of the store queue.
  History<Ticks> addressed_;    // By load.
  ByPort<Ticks> owed_{};
  bool has_owed_ = false;
  PortBinder binder_;
  Buffers buffers_;
  PortCalendar calendar_;  // Of issue, and of the writing of results.
  PortCalendar results_;
};

}  // namespace takt
