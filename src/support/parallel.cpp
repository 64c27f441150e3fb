#include "support/parallel.h"

#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include <sched.h>

#include "support/error.h"
#include "support/host_cores.h"

namespace takt {
namespace {

// One run of a stages. Every thread takes a turn at every stage, so none is kept for reading or
// writing alone, and a run on one thread starts no other.
class OrderedRun {
 public:
  explicit OrderedRun(const OrderedWork& stages) : stages_(stages), slots_(stages.slots) {}

  void run() {
    serve(0);
    for (std::thread& helper : helpers_) helper.join();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Slot {
    bool finished = false;
    std::exception_ptr error;
  };

  void serve(std::size_t thread) {
    for (bool started = false;; started = true) {
      const std::optional<std::size_t> slot = take_job(thread, started);
      if (!slot) return;
      std::exception_ptr& error = slots_[*slot].error;
      try {
        if (!error) stages_.work(thread, *slot);
      } catch (...) {
        error = std::current_exception();
      }
      finish(*slot);
    }
  }

  std::optional<std::size_t> take_job(std::size_t thread, bool started) {
    const std::lock_guard producing(producer_mutex_);
    if (exhausted_ || !wait_for_room()) return std::nullopt;
    const std::size_t slot = produced_++ % slots_.size();
    try {
      exhausted_ = !stages_.produce(slot);
      if (exhausted_) return std::nullopt;
      if (!started) stages_.start(thread);
      if (produced_ > 1 || stages_.has_several_jobs) add_helper();
    } catch (...) {
      slots_[slot].error = std::current_exception();
      exhausted_ = true;
    }
    return slot;
  }

  bool wait_for_room() {
    std::unique_lock lock(order_mutex_);
    room_.wait(lock, [&] { return failure_ || produced_ - consumed_ < slots_.size(); });
    return !failure_;
  }

  // Threads start as jobs come, so a small input pays for none.
  void add_helper() {
    if (helpers_.size() + 1 >= stages_.threads) return;
    try {
      helpers_.emplace_back([this, thread = helpers_.size() + 1] { serve(thread); });
    } catch (const std::system_error&) {
      return;  // The system allows no more threads: those that run do the work.
    }
  }

  // Whoever finishes the oldest job consumes it, and the finished ones behind it.
  void finish(std::size_t slot) {
    std::unique_lock lock(order_mutex_);
    slots_[slot].finished = true;
    while (!failure_) {
      const std::size_t oldest = consumed_ % slots_.size();
      if (!std::exchange(slots_[oldest].finished, false)) return;
      lock.unlock();
      const std::exception_ptr error = consume(oldest);
      lock.lock();
      failure_ = error;
      ++consumed_;
      room_.notify_one();
    }
  }

  std::exception_ptr consume(std::size_t slot) {
    try {
      if (!slots_[slot].error) stages_.consume(slot);
    } catch (...) {
      return std::current_exception();
    }
    return slots_[slot].error;
  }

  const OrderedWork& stages_;
  std::vector<Slot> slots_;

  std::mutex producer_mutex_;  // Guards the next three, and may be held through a slow read.
  std::size_t produced_ = 0;
  bool exhausted_ = false;
  std::vector<std::thread> helpers_;

  std::mutex order_mutex_;  // Guards the rest, and Slot::finished.
  std::condition_variable room_;
  std::size_t consumed_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::size_t thread_count(int jobs) {
  constexpr int most_jobs = 1024;
  if (jobs < 0 || jobs > most_jobs) {
    fail_usage("--jobs takes 1 to {}, or 0 for all cores, not {}", most_jobs, jobs);
  }
  if (jobs > 0) return static_cast<std::size_t>(jobs);
  const cpu_set_t allowed = allowed_cpus();
  return static_cast<std::size_t>(std::max(CPU_COUNT(&allowed), 1));
}

void OrderedWork::run() const { OrderedRun(*this).run(); }

void side_by_side(std::size_t threads, const std::function<void()>& aside,
                  const std::function<void()>& own) {
  std::future<void> other;
  try {
    if (threads > 1) other = std::async(std::launch::async, std::cref(aside));
  } catch (const std::system_error&) {
    other = {};  // The system allows no more threads.
  }
  if (!other.valid()) aside();
  own();
  if (other.valid()) other.get();
}

}  // namespace takt
