#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt {

// The threads that `--jobs N` stands for. 0 means one for each CPU that the process may use.
// Throws a usage error on a number that makes no sense.
std::size_t thread_count(int jobs);

// The stages of a pipeline, which name a job by its place in a ring of `slots`.
struct OrderedWork {
  std::size_t threads = 1;
  std::size_t slots = 1;
  bool has_several_jobs = false;  // If that is known, a second thread starts at once.
  std::function<bool(std::size_t slot)> produce;
  std::function<void(std::size_t thread)> start;
  std::function<void(std::size_t thread, std::size_t slot)> work;
  std::function<void(std::size_t slot)> consume;

  void run() const;
};

// Passes a stream of jobs through three stages, in bounded memory:
//   produce(Job&) fills in the next job, or gives false at the end. One call at a time.
//   make_worker() is called by each thread, one at a time, before its first job. It gives a
//     callable, worker(Job&), that holds the thread's own state and need not be copyable.
//   consume(Job&) gets the finished jobs in their first order, as soon as it can, one at a time.
// Job objects are reused, so that their buffers are too. An exception from any stage reaches the
// caller after all earlier jobs are consumed, just as it would on one thread.
template <typename Job, typename Produce, typename MakeWorker, typename Consume>
void parallel_stream(std::size_t threads, Produce produce, MakeWorker make_worker, Consume consume,
                     bool has_several_jobs = false) {
  constexpr std::size_t slots_per_thread = 8;  // Lets the others go on while one job is slow.
  std::vector<Job> jobs(threads == 1 ? 1 : threads * slots_per_thread);
  std::vector<std::unique_ptr<std::invoke_result_t<MakeWorker&>>> workers(threads);
  OrderedWork{
      .threads = threads,
      .slots = jobs.size(),
      .has_several_jobs = has_several_jobs,
      .produce = [&](std::size_t slot) { return produce(jobs[slot]); },
      .start =
          [&](std::size_t thread) {
            workers[thread] = std::make_unique<std::invoke_result_t<MakeWorker&>>(make_worker());
          },
      .work = [&](std::size_t thread, std::size_t slot) { (*workers[thread])(jobs[slot]); },
      .consume = [&](std::size_t slot) { consume(jobs[slot]); },
  }
      .run();
}

// Calls consume(index, worker(index)) for each index below `count`, on the terms above.
template <typename MakeWorker, typename Consume>
void parallel_map(std::size_t count, std::size_t threads, MakeWorker make_worker, Consume consume) {
  using Result = std::invoke_result_t<std::invoke_result_t<MakeWorker&>&, std::size_t>;
  struct Job {
    std::size_t first = 0;
    std::size_t end = 0;
    std::vector<Result> results;
    std::exception_ptr error;  // From the index after the last result.
  };
  threads = std::clamp<std::size_t>(count, 1, threads);
  // Many small items go in groups, which spares the locks.
  const std::size_t group = std::clamp<std::size_t>(count / (threads * 64), 1, 64);
  std::size_t next = 0;
  const auto produce = [&](Job& job) {
    job.first = next;
    job.end = next = std::min(count, next + group);
    return job.first < count;
  };
  const auto make_group_worker = [&] {
    return [worker = make_worker()](Job& job) mutable {
      try {
        for (std::size_t i = job.first; i < job.end; ++i) job.results.push_back(worker(i));
      } catch (...) {
        job.error = std::current_exception();
      }
    };
  };
  const auto consume_group = [&](Job& job) {
    for (std::size_t i = 0; i < job.results.size(); ++i) {
      consume(job.first + i, std::move(job.results[i]));
    }
    job.results.clear();
    if (job.error) std::rethrow_exception(job.error);
  };
  parallel_stream<Job>(threads, produce, make_group_worker, consume_group, threads > 1);
}

// Calls both. With a second thread, that one calls `aside`; otherwise `aside` goes first.
void side_by_side(std::size_t threads, const std::function<void()>& aside,
                  const std::function<void()>& own);

}  // namespace takt
