#pragma once

#include <map>
#include <memory>

#include "mc/decoder.h"
#include "predict/loop_ceiling.h"
#include "predict/predictor.h"
#include "session/recompiler.h"
#include "session/request.h"
#include "session/results.h"

namespace takt::session {

// Takes code to its result. Every prediction of a region or a block passes through one. It keeps
// its buffers and the timings that it has worked out, and so serves one thread.
class Worker {
 public:
  // Throws if the CPU cannot run code for `isa`, which is also what bare bytes are taken for.
  Worker(const PredictionRequest& request, Isa isa);
  // For the ISA that the CPU implies.
  explicit Worker(const PredictionRequest& request);

  // One with the same settings, for another thread.
  Worker clone() const;
  Worker under(Conditions conditions) const;
  // Advice on flags is then proved by compiling with them.
  void prove_with(std::shared_ptr<Recompiler> recompiler) { recompiler_ = std::move(recompiler); }
  // For the parts of a large region.
  void use_threads(std::size_t threads) { threads_ = threads; }

  Isa isa() const { return isa_; }
  const Cpu& cpu() const { return predictor_.cpu(); }
  Engine engine() const { return predictor_.engine(); }
  Predictor& predictor() { return predictor_; }
  const Predictor& predictor() const { return predictor_; }

  // Each replaces the region that the calls below work on.
  // Past the input's regions come its outer nests.
  Region& load(const Input& input, std::size_t index, Detail detail = Detail::full);
  Region& load(const Input& input, const Body& body, const Conditions& conditions,
               Detail detail = Detail::full);
  // All of the bytes, as one block. Throws on a bad encoding. In brief, it has no listing, and
  // serves only for predict().
  Region& load(ByteView code, Detail detail = Detail::full);

  // If it is quickly seen that a ranking would give one of the input's regions fewer cycles.
  // Otherwise the predictor spares what it can of later regions that have fewer.
  bool rules_out(const Input& input, std::size_t index, double least_cycles);

  RegionResult analyze(const Parts& parts);
  // Of any region of `input`.
  RegionSummary summarize(const Input& input, const Region& region,
                          NestDetail detail = NestDetail::every_case);
  // It lasts until this is asked for another input.
  NestPredictor& nests(const Input& input);
  void forget_code() { nests_.reset(); }
  // Quicker than a summary: it follows the one path, and prints only the instructions it warns of.
  BlockResult predict(bool with_interval = false);

 private:
  Worker(Predictor predictor, Isa isa) : predictor_(std::move(predictor)), isa_(isa) {}
  mc::Decoder& decoder(Isa isa) {
    if (latest_decoder_ == nullptr || latest_isa_ != isa) {
      latest_decoder_ = &decoders_.try_emplace(isa, isa).first->second;
      latest_isa_ = isa;
    }
    return *latest_decoder_;
  }
  void print(std::size_t index);
  void surround(const Input* input, const Region& region, bool reports_levels);
  void add_nest_of(const Input& input, const Region& region, NestDetail detail,
                   RegionSummary& summary);

  struct Nests {
    Nests(const Input& input, Predictor& predictor, mc::Decoder& decoder)
        : input(input),
          code(input.code(&decoder)),
          nests(predictor, *code, input.isa()),
          ceiling(predictor, *code, input.isa()) {}

    Input input;
    std::unique_ptr<Code> code;
    NestPredictor nests;
    LoopCeiling ceiling;
  };

  Predictor predictor_;
  Isa isa_;
  std::map<Isa, mc::Decoder> decoders_;
  mc::Decoder* latest_decoder_ = nullptr;
  Isa latest_isa_;
  Region region_;
  std::shared_ptr<Recompiler> recompiler_;
  RegionResult::Role role_ = RegionResult::Role::region;
  const Input* input_ = nullptr;  // Of the region, unless that is bare.
  const Body* body_ = nullptr;    // Of the region, if that is one of the input's.
  std::optional<CodeAddress> outer_loop_;
  std::size_t threads_ = 1;
  bool is_bare_ = false;
  bool has_names_ = true;
  std::unique_ptr<Nests> nests_;
};

}  // namespace takt::session
